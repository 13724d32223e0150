"""What the operator's page asks of the server."""

import json
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from flawscope.core.inspector import ThresholdChart
from flawscope.core.several_boards import numbered
from flawscope.io.encoding import encode
from flawscope.io.images import read_picture, shrink_to
from flawscope.report.overlay import for_review, kind_colour
from flawscope.station.corrections import PictureGone, correct, data_set
from flawscope.station.log.rows import Correction, Entry
from flawscope.station.retraining import Retraining
from flawscope.station.station import Station
from flawscope.station.versions import ModelVersions

_FEED, _QUEUE, _CHARTED, _YIELD_OVER = 30, 50, 500, 1000
"""How many results are in each."""
_SHOWN_SIDE = 16_000


class _Thresholds(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    review_above: float
    fail_above: float | None = None


class _Budget(BaseModel):
    minutes: float | None = Field(None, gt=0, le=600)


def served(station: Station, name: str) -> ModelVersions:
    """Give the model of that name, or a 404 that lists the others."""
    if name not in station.versions:
        raise HTTPException(
            404, f"no model is named '{name}'; there are: {', '.join(station.versions)}"
        )
    return station.versions[name]


def page_routes(station: Station) -> APIRouter:
    """These serve the page alone, and may change."""
    log, options = station.log, station.settings.options
    attempts = {name: Retraining(station, name) for name in station.versions}

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        for attempt in attempts.values():
            attempt.stop()

    routes = APIRouter(prefix="/api", include_in_schema=False, lifespan=lifespan)

    def logged(name: str, result_id: str) -> Entry:
        if (entry := log.entry(served(station, name).name, result_id)) is None:
            raise HTTPException(404, f"{name} has no such result")
        return entry

    @routes.get("/models")
    def models() -> list[str]:
        return list(station.versions)

    @routes.get("/models/{name}")
    def state(name: str) -> Response:
        model, attempt = station.model(served(station, name).name), attempts[name]
        counts = log.counts(name, last=_YIELD_OVER)
        health = station.health()
        warnings = [*health.problems, *health.notes, *log.warnings(name)]
        if not station.settings.keep_days:
            warnings.append("This server keeps no pictures, so none can wait for review.")
        retraining = attempt.state and {
            "state": attempt.state,
            "message": attempt.message,
            "comparison": attempt.comparison,
        }
        return _json(
            {
                "job": model.job,
                "hash": model.digest,
                "joins": model.joins(options),
                "kinds": {kind: kind_colour(kind) for kind in model.kinds},
                "warnings": warnings,
                "feed": [_for_the_page(entry) for entry in log.latest(name, _FEED)],
                "retraining": retraining,
                "outcomes": counts.headlines,
                "order": [line._asdict() for line in station.order.lines()],
                "to_review": counts.to_review,
                "corrected": counts.corrected,
            }
        )

    @routes.get("/models/{name}/queue")
    def queue(name: str) -> Response:
        return _json([_for_the_page(entry) for entry in log.review_queue(name, _QUEUE)])

    @routes.get("/models/{name}/thresholds")
    def thresholds(name: str) -> Response:
        recent = [entry.result for entry in log.latest(name, _CHARTED)]
        chart = served(station, name).in_use().threshold_chart(recent, options)
        return _json({key: value for key, value in vars(chart).items() if value is not None})

    @routes.post("/models/{name}/thresholds")
    def move_thresholds(name: str, wanted: _Thresholds) -> None:
        versions = served(station, name)
        chart = ThresholdChart(wanted.review_above, wanted.fail_above)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "moved.flaw")
            versions.in_use().with_thresholds(chart, options).save(file)
            versions.switch(file, "thresholds moved")

    @routes.get("/models/{name}/pictures/{result_id}")
    def picture(name: str, result_id: str) -> Response:
        entry = logged(name, result_id)
        if (data := station.picture(entry)) is None:
            raise PictureGone
        # Results of format 1 do not say how their pictures were read.
        pixels = read_picture(data, bit_depth=entry.result.bit_depth or options.bit_depth).pixels
        judge = station.versions[name].version(entry.model_hash)
        pixels = for_review(pixels, entry.result, judge.examples if judge else {})
        shown = encode(shrink_to(pixels, _SHOWN_SIDE, _SHOWN_SIDE))
        return Response(shown, media_type="image/jpeg")

    @routes.post("/models/{name}/corrections/{result_id}")
    def take_correction(name: str, result_id: str, correction: Correction) -> None:
        correct(station, logged(name, result_id), correction)

    @routes.get("/models/{name}/export")
    def export(name: str) -> StreamingResponse:
        return StreamingResponse(_zipped(data_set(log, name)), media_type="application/zip")

    @routes.post("/models/{name}/retrain")
    def retrain(name: str, budget: _Budget) -> None:
        served(station, name)
        if any(attempt.state == "running" for attempt in attempts.values()):
            raise HTTPException(409, "a model is being trained already")
        attempts[name].start(budget.minutes)

    @routes.post("/models/{name}/switch")
    def switch(name: str) -> None:
        attempts[served(station, name).name].switch()

    return routes


def _json(content: object) -> Response:
    """In ASCII, so that a file name that is not valid Unicode cannot fail the whole answer."""
    return Response(json.dumps(content), media_type="application/json")


def _for_the_page(entry: Entry) -> dict[str, object]:
    return {
        "id": entry.id,
        "time": entry.time,
        "name": numbered(entry.part_id, entry.result),
        "outcome": entry.result.outcome,
        "headline": entry.result.headline,
        "result": entry.result.to_dict(),
        "correction": entry.correction and entry.correction.model_dump(exclude_none=True),
    }


def _zipped(files: Iterator[tuple[str, bytes]]) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in files:
                archive.writestr(name, content)
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
