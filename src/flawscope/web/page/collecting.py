"""The camera's view in Set-up, and the pictures that are collected there."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from flawscope.commissioning.exposure import exposure_advice, sharpness
from flawscope.commissioning.new_model import NewModel, names_begun
from flawscope.commissioning.rig_check import RigCheck
from flawscope.core.arrays import Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.io.encoding import encode, encode_lossless
from flawscope.io.images import read_picture, shrink_to
from flawscope.io.output_folders import claim_folder
from flawscope.models import TIMBER
from flawscope.report.page import data_uri
from flawscope.report.tables import sentence
from flawscope.station.choices import set_up_folder
from flawscope.station.moments import as_local
from flawscope.station.station import Station
from flawscope.station.viewfinder import Glimpse
from flawscope.web.answers import as_response
from flawscope.web.page import presenting
from flawscope.web.page.presenting import Json
from flawscope.web.page.serving import NEVER_CHANGES, as_picture

_VIEW_PX, _THUMBNAIL_PX = 1280, 160


class _Sort(BaseModel):
    sort: str
    name: str | None = None


class _Collecting(_Sort):
    step: Literal["first", "next", "last"]


def new_model_named(station: Station, name: str) -> NewModel:
    """Give a model that has been begun, or a 404."""
    if name not in names_begun(station):
        raise HTTPException(404, f"no model named '{name}' has been begun")
    return NewModel(station, name)


def album_of(subject: NewModel | RigCheck) -> list[Json]:
    """List each sort with its pictures."""
    return [
        {
            "sort": sort,
            "label": sentence(sort),
            "pictures": [p.name for p in subject.album.pictures(sort)],
        }
        for sort in subject.sorts()
    ]


def collecting_routes(station: Station) -> APIRouter:
    """An album is known by the name of its new model; the rig's is `timber`."""
    routes = APIRouter()

    def subject_of(album: str) -> NewModel | RigCheck:
        return RigCheck(station) if album == TIMBER else new_model_named(station, album)

    def add(album: str, sort: str, file: Encoded) -> str:
        subject, bit_depth = subject_of(album), station.settings.options.bit_depth
        claim_folder(set_up_folder(station.settings))
        is_new = subject.album.add(subject.sort_named(sort), file, bit_depth=bit_depth)
        return "added" if is_new else "known"

    @routes.get("/camera")
    def camera(after: float = 0) -> Response:
        """Nothing, unless a picture was taken `after` that time."""
        glimpse = station.viewfinder.look()
        if glimpse is None or glimpse.time <= after:
            return as_response(None)
        pixels = _pixels(station, glimpse)
        height, width = pixels.shape[:2]
        return as_response(
            {
                "seen": glimpse.time,
                "time": as_local(glimpse.time),
                "size": f"{width} by {height} pixels",
                "picture": data_uri(encode(shrink_to(pixels, _VIEW_PX, _VIEW_PX)), "image/jpeg"),
                "advice": exposure_advice(pixels),
                "sharpness": sharpness(pixels),
            }
        )

    @routes.post("/upload/album/{album}")
    async def upload(
        album: str, sort: str, name: Annotated[str, Query(max_length=500)], request: Request
    ) -> str:
        return await run_in_threadpool(add, album, sort, Encoded(name, await request.body()))

    @routes.post("/albums/{album}/from-camera")
    def from_camera(album: str, asked: _Sort) -> str:
        if (glimpse := station.viewfinder.look()) is None:
            raise FlawscopeError("the camera has not given a picture yet")
        return add(album, asked.sort, _as_file(glimpse))

    @routes.post("/albums/{album}/collect")
    def collect(album: str, asked: _Collecting) -> int:
        """Keep all since the last call, and count those that were missed."""
        purpose = f"{album}/{asked.sort}"
        if asked.step == "first":
            station.viewfinder.start_collecting(purpose)
            return 0
        glimpses, missed = station.viewfinder.collect(purpose, go_on=asked.step != "last")
        for glimpse in glimpses:
            try:
                add(album, asked.sort, _as_file(glimpse))
            except FlawscopeError:  # it is unreadable, or among another sort
                missed += 1
        return missed

    @routes.post("/albums/{album}/sort")
    def sort_named(album: str, asked: _Sort) -> Response:
        return as_response(presenting.kind(subject_of(album).sort_named(asked.sort)))

    @routes.post("/albums/{album}/remove")
    def remove(album: str, asked: _Sort) -> None:
        subject_of(album).album.remove(asked.sort, asked.name)

    @routes.get("/albums/{album}/thumbnail")
    def thumbnail(album: str, sort: str, name: str) -> Response:
        file = subject_of(album).album.find(sort, name)
        pixels = read_picture(file, bit_depth=station.settings.options.bit_depth).pixels
        return as_picture(pixels, _THUMBNAIL_PX, NEVER_CHANGES)

    return routes


def _as_file(glimpse: Glimpse) -> Encoded:
    if isinstance(glimpse.taken, Encoded):
        return glimpse.taken
    name = time.strftime("%Y%m%d-%H%M%S.png", time.localtime(glimpse.time))
    return Encoded(name, encode_lossless(glimpse.taken.pixels))


def _pixels(station: Station, glimpse: Glimpse) -> Pixels:
    if isinstance(glimpse.taken, Encoded):
        return read_picture(glimpse.taken, bit_depth=station.settings.options.bit_depth).pixels
    return glimpse.taken.pixels
