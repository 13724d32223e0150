"""What the operator's page asks of the server."""

import json
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from flawscope.boards.inspector import BoardInspector
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import PartResult
from flawscope.io.encoding import encode
from flawscope.io.images import Encoded, read_picture, shrink_to
from flawscope.io.labels.marks import mark
from flawscope.report.overlay import beside, kind_colour, overlay
from flawscope.station.corrections import Correction, LabelledBox, data_set
from flawscope.station.retraining import Retraining
from flawscope.station.station import Served, Shift

_YIELD_OVER = 1000
_SHOWN_SIDE = 16_000


class _Thresholds(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    review_above: float
    fail_above: float | None = None


class _Budget(BaseModel):
    minutes: float | None = Field(None, gt=0, le=600)


def served(shift: Shift, name: str) -> Served:
    """The model of that name, or a 404 that lists the others."""
    if name not in shift.models:
        raise HTTPException(
            404, f"no model is named '{name}'; there are: {', '.join(shift.models)}"
        )
    return shift.models[name]


def operator_routes(shift: Shift, backbone: Path | None) -> APIRouter:
    """These serve the page alone, and may change."""
    attempts: dict[str, Retraining] = {}

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        for attempt in attempts.values():
            attempt.stop()

    routes = APIRouter(prefix="/api", include_in_schema=False, lifespan=lifespan)

    @routes.get("/models")
    def models() -> list[str]:
        return list(shift.models)

    @routes.get("/models/{name}")
    def state(name: str) -> dict[str, Any]:
        model, attempt = served(shift, name).station.model, attempts.get(name)
        about = model.describe()
        away = shift.publisher and not shift.publisher.connected()
        return {
            "job": about["job"],
            "hash": model.digest,
            "joins": shift.joins(name),
            "kinds": {kind: kind_colour(kind) for kind in about.get("kinds") or about["classes"]},
            "warnings": shift.problems()
            + shift.log.warnings(name)
            + ["The MQTT broker is out of reach; results are kept for it."] * bool(away),
            "feed": shift.log.entries(name, limit=30),
            "retraining": attempt
            and {key: getattr(attempt, key) for key in ("state", "message", "comparison")},
            **shift.log.counts(name, last=_YIELD_OVER),
        }

    @routes.get("/models/{name}/queue")
    def queue(name: str) -> list[dict[str, Any]]:
        return shift.log.entries(name, to_review=True)

    @routes.get("/models/{name}/thresholds")
    def thresholds(name: str) -> dict[str, Any]:
        station = served(shift, name).station
        model = station.model
        results = [entry["result"] for entry in shift.log.entries(name, limit=500)]
        if isinstance(model, BoardInspector):
            found = [
                d["score"]
                for r in results
                for key in ("defects", "doubtful")
                for d in r.get(key, [])
            ]
            return {
                "review_above": station.options.get("min_score", model.threshold),
                "scores": {"recent defects": found},
            }
        if (limits := model.thresholds) is None:
            return {"scores": {}}
        recent = [result["score"] for result in results if "score" in result]
        scores = {
            "good in training": limits.good.tolist(),
            "defective in training": limits.defective.tolist(),
        }
        return limits.describe() | {"scores": scores | {"recent": recent}}

    @routes.post("/models/{name}/thresholds")
    def move_thresholds(name: str, wanted: _Thresholds) -> None:
        station, file = served(shift, name).station, served(shift, name).file
        model = station.model
        if isinstance(model, BoardInspector):
            if "min_score" in station.options or not 0 < wanted.review_above < 1:
                raise FlawscopeError(
                    "the threshold must be between 0 and 1, and not fixed by `min_score`"
                )
            replace(model, threshold=wanted.review_above).save(file)
        elif model.thresholds and wanted.fail_above is not None:
            fail = model.thresholds.share_above(wanted.fail_above)
            model.with_rates(
                fail, max(model.thresholds.share_above(wanted.review_above) - fail, 0)
            ).save(file)
        shift.open(name, file)

    @routes.get("/models/{name}/pictures/{result_id}")
    def picture(name: str, result_id: str) -> Response:
        station, source = served(shift, name).station, _picture(shift, result_id)
        pixels = read_picture(
            source, bit_depth=station.options.get("bit_depth") or station.model.bit_depth
        ).pixels
        if not isinstance(model := station.model, BoardInspector):
            result = station.inspect(source)[0]
            if isinstance(result, PartResult):
                pixels = beside(
                    overlay(pixels, result), model.examples.get(result.nearest_good or "")
                )
        return Response(
            encode(shrink_to(pixels, _SHOWN_SIDE, _SHOWN_SIDE)), media_type="image/jpeg"
        )

    @routes.post("/models/{name}/corrections/{result_id}")
    def correct(name: str, result_id: str, correction: Correction) -> None:
        is_board = isinstance(served(shift, name).station.model, BoardInspector)
        rows = shift.log.read(
            "SELECT result FROM results WHERE id = ? AND model = ? AND outcome != 'error'",
            result_id,
            name,
        )
        given = correction.model_dump(exclude_none=True).keys()
        if not rows or given != {"defects" if is_board else "label"}:
            raise FlawscopeError(
                "give an inspected board its defects, or an inspected part its label"
            )
        if correction.defects:
            size = json.loads(rows[0]["result"])["size"]
            marks = [
                mark(defect.kind, defect.box, size, defect.kind) for defect in correction.defects
            ]
            correction.defects = [LabelledBox(kind=kind, box=box) for kind, box in marks]
        shift.log.correct(
            result_id, correction.model_dump(exclude_none=True), _picture(shift, result_id).data
        )

    @routes.get("/models/{name}/export")
    def export(name: str) -> StreamingResponse:
        return StreamingResponse(_zipped(data_set(shift.log, name)), media_type="application/zip")

    @routes.post("/models/{name}/retrain")
    def retrain(name: str, budget: _Budget) -> None:
        served(shift, name)
        if any(attempt.state == "running" for attempt in attempts.values()):
            raise HTTPException(409, "a model is being trained already")
        attempt = Retraining(shift, name, budget.minutes, backbone)
        attempt.start()
        attempts[name] = attempt

    @routes.post("/models/{name}/switch")
    def switch(name: str) -> None:
        attempts.get(name, Retraining(shift, name)).switch()

    return routes


def _picture(shift: Shift, result_id: str) -> Encoded:
    if (data := shift.pictures.find(result_id)) is None:
        raise HTTPException(404, "this picture is no longer kept")
    return Encoded("picture", data)


def _zipped(files: Iterator[tuple[str, bytes]]) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in files:
                archive.writestr(name, content)
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
