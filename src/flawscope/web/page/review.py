"""The Review screen."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.station.corrections import decide, foresee, withdraw
from flawscope.station.kinds import known_kinds, spelled
from flawscope.station.labelling import add_to_label
from flawscope.station.log.decisions import Pile
from flawscope.station.log.rows import Correction
from flawscope.station.station import Station
from flawscope.web.answers import as_response
from flawscope.web.page import presenting
from flawscope.web.page.serving import served
from flawscope.web.results import logged

_Person = Annotated[str, Field(max_length=60)]


class _Seen(BaseModel):
    seen: float | None


class _Decided(_Seen):
    correction: Correction | None
    by: _Person = ""


class _WholePile(BaseModel):
    pile: Pile
    as_of: float
    by: _Person = ""


class _Kind(BaseModel):
    name: str


def review_routes(station: Station) -> APIRouter:
    """Every change names the decision that its sender saw, so that none is overwritten unseen."""
    routes, decisions = APIRouter(), station.log.decisions

    @routes.get("/models/{name}/queue")
    def queue(
        name: str,
        pile: Pile | Literal["decided"],
        limit: Annotated[int, Query(ge=1)] = 50,
        newest_first: bool = False,
    ) -> Response:
        own, as_of = served(station, name).model.kinds, time.time()
        if pile == "decided":
            rows = decisions.decided(name, limit)
        else:
            rows = decisions.waiting(name, pile, limit, newest_first=newest_first)
        decided, _ = decisions.count_decided(name)
        added = set(decisions.kinds(name)) - set(own)
        return as_response(
            {
                "as_of": as_of,
                "rows": [presenting.brief(row) for row in rows],
                "counts": dict([*decisions.count_waiting(name).items(), ("decided", decided)]),
                "kinds": [
                    presenting.kind(kind) | {"is_added": kind in added}
                    for kind in known_kinds(station, name)
                ],
            }
        )

    @routes.post("/results/{result_id}/decide")
    def take_decision(result_id: str, asked: _Decided) -> Response:
        entry = logged(station, result_id)
        served(station, entry.model)
        decide(station, entry, asked.correction, by=asked.by, seen=asked.seen)
        return as_response(presenting.in_full(logged(station, result_id)))

    @routes.post("/results/{result_id}/withdraw")
    def withdraw_decision(result_id: str, asked: _Seen) -> None:
        withdraw(station, logged(station, result_id), seen=asked.seen)

    @routes.post("/results/{result_id}/foresee")
    def grade_with(result_id: str, correction: Correction) -> Response:
        entry = logged(station, result_id)
        served(station, entry.model)
        result = foresee(station, entry, correction).result
        return as_response(result and presenting.verdict(result))

    @routes.post("/models/{name}/set-aside")
    def set_pile_aside(name: str, asked: _WholePile) -> int:
        model = served(station, name).name
        return decisions.set_pile_aside(model, asked.pile, by=asked.by, logged_until=asked.as_of)

    @routes.post("/models/{name}/kinds")
    def add_kind(name: str, asked: _Kind) -> Response:
        known = known_kinds(station, served(station, name).name)
        if (kind := spelled(asked.name, known)) not in known:
            decisions.add_kind(name, kind)
        return as_response(presenting.kind(kind) | {"is_new": kind not in known})

    @routes.post("/models/{name}/kinds/remove")
    def remove_kind(name: str, asked: _Kind) -> None:
        if not decisions.remove_kind(served(station, name).name, asked.name):
            raise FlawscopeError("some decisions have this kind; change those first")

    @routes.post("/upload/label/{model}")
    async def upload(
        model: str, name: Annotated[str, Query(max_length=500)], request: Request
    ) -> str:
        file = Encoded(name, await request.body())
        return await run_in_threadpool(add_to_label, station, served(station, model).name, file)

    return routes
