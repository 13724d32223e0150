"""The HTTP interface that machines use."""

import asyncio
import mimetypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import BackgroundTasks, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException as RoutingError
from starlette.requests import ClientDisconnect

from flawscope.boards.geometry.scale import parse_scale
from flawscope.boards.grading.rules import PRESETS, read_rules
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Failure, PartResult
from flawscope.core.threads import threads
from flawscope.io.images import Encoded
from flawscope.station.log.log import LogError
from flawscope.station.outcomes import outcome_of
from flawscope.station.station import Inspection, Shift
from flawscope.web.guard import Guard, refusal
from flawscope.web.page_routes import operator_routes, served

_STATIC = Path(__file__).with_name("static")
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
    },
}
_FILES = {"type": "object", "properties": {"files": {"type": "array", "items": _FILE}}}
_BATCH_BODY = {"required": True, "content": {"multipart/form-data": {"schema": _FILES}}}
_MOST_FILES, _LONGEST_NAME = 200, 500
_preset = cache(lambda name: read_rules(PRESETS / f"{name}.toml"))


class Options(BaseModel):
    """Each replaces what the server was started with, for one request."""

    model_config = ConfigDict(extra="forbid")

    mm_per_px: str | None = None
    board_width: float | None = None
    min_score: float | None = None
    length_axis: Literal["x", "y"] | None = None
    bit_depth: int | None = None
    rules: Literal["appearance", "clear"] | None = None
    name: str | None = Field(
        None, max_length=_LONGEST_NAME, description="What to call the picture."
    )
    part_id: str | None = Field(None, max_length=500, description="For the log and MQTT.")
    review: bool = Field(False, description="Put it in the review queue whatever its result.")

    def changes(self) -> dict[str, Any]:
        """As keywords of `inspect`."""
        changes = self.model_dump(exclude={"name", "part_id", "review"}, exclude_none=True)
        if self.mm_per_px or self.board_width:
            changes |= {"mm_per_px": parse_scale(self.mm_per_px), "board_width": self.board_width}
        return changes | ({"rules": _preset(self.rules)} if self.rules else {})


def create_app(
    shift: Shift, *, token: str | None, most_bytes: int, backbone: Path | None = None
) -> FastAPI:
    """The server, for models that are already warm."""
    # FastAPI's own documentation pages load from a CDN.
    app = FastAPI(title="Flawscope", version=version("flawscope"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, most_bytes=most_bytes)
    _explain_errors(app)
    workers = ThreadPoolExecutor(threads(), "request")
    registry = CollectorRegistry()
    results = Counter(
        "flawscope_results", "Pictures inspected.", ["model", "outcome"], registry=registry
    )
    seconds = Histogram(
        "flawscope_inspect_seconds", "From upload to result.", ["model"], registry=registry
    )
    drift = Gauge(
        "flawscope_drift_warnings", "Drift warnings in force.", ["model"], registry=registry
    )
    outbox = Gauge(
        "flawscope_outbox_messages", "Messages that wait for the broker.", registry=registry
    )

    async def answer(
        model: str, options: Options, examine: Callable[[], list[Inspection]], layout: str
    ) -> Response:
        afterwards = BackgroundTasks()
        notes = options.model_dump(include={"part_id", "review"})

        def work() -> list[Inspection]:
            inspections = examine()
            for inspection in inspections:
                shift.record(model, inspection, later=afterwards.add_task, **notes)
                results.labels(model, outcome_of(inspection.result)).inc()
            return inspections

        with seconds.labels(model).time():
            done = await asyncio.get_running_loop().run_in_executor(workers, work)
        return Response(
            layout.format(", ".join(inspection.result.to_json() for inspection in done)),
            422 if any(isinstance(inspection.result, Failure) for inspection in done) else 200,
            {"X-Result-Id": ",".join(inspection.id for inspection in done)},
            "application/json",
            afterwards,
        )

    @app.post(
        "/inspect/{model}",
        responses={200: {"model": BoardResult | PartResult}, 422: {"model": Failure}},
        openapi_extra={"requestBody": _BODY},
    )
    async def inspect(
        model: str, request: Request, options: Annotated[Options, Query()]
    ) -> Response:
        """Inspect one picture, sent as the body or as a form's file."""
        served(shift, model)
        batch = f"/inspect/{model}/batch"
        if shift.joins(model):  # one frame must not be graded as if it were the board
            raise HTTPException(400, f"send all the pictures of a board in one form to {batch}")
        picture, *others = await _uploads(request)
        if others:
            raise HTTPException(400, f"the form holds several files; send those to {batch}")
        picture, changes = picture._replace(name=options.name or picture.name), options.changes()
        return await answer(
            model, options, lambda: [shift.examine_one(model, picture, **changes)], "{}"
        )

    @app.post(
        "/inspect/{model}/batch",
        responses={200: {"model": list[BoardResult | PartResult]}},
        openapi_extra={"requestBody": _BATCH_BODY},
    )
    async def inspect_batch(
        model: str, request: Request, options: Annotated[Options, Query()]
    ) -> Response:
        """Inspect a form's files, grouped into boards by the server's `join` and `faces`."""
        served(shift, model)
        pictures = await _uploads(request)
        contents = {Path(name): data for name, data in pictures}
        if len(contents) < len(pictures) or options.name:
            raise HTTPException(400, "each file in the form needs a file name of its own")
        examine = partial(shift.examine, model, contents, **options.changes())
        return await answer(model, options, examine, "[{}]")

    @app.get("/health")
    def health() -> JSONResponse:
        """200 if results can be logged and sent; otherwise 503, with the reasons."""
        problems = shift.problems()
        return JSONResponse(
            {"status": "error" if problems else "ok", "problems": problems},
            503 if problems else 200,
        )

    @app.get("/metrics")
    def metrics() -> Response:
        """For Prometheus."""
        outbox.set(shift.publisher.waiting() if shift.publisher else 0)
        for name in shift.models:
            drift.labels(name).set(len(shift.log.warnings(name)))
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    app.include_router(operator_routes(shift, backbone))
    # Windows may have .js registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


async def _uploads(request: Request) -> list[Encoded]:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return [Encoded("picture", await request.body())]
    pictures = []
    async with request.form(max_files=_MOST_FILES, max_fields=20) as form:
        for key, value in form.multi_items():
            if isinstance(value, UploadFile):
                name = (value.filename or "picture")[-_LONGEST_NAME:]
                pictures.append(Encoded(name, await value.read()))
            elif key in Options.model_fields:
                raise HTTPException(
                    400, f"give {key} in the address, as ?{key}=..., not in the form"
                )
    if not pictures:
        raise HTTPException(400, "the form holds no file")
    return pictures


def _explain_errors(app: FastAPI) -> None:
    def invalid(request: Request, error: Any) -> Response:
        problem = error.errors()[0]
        return refusal(400, f"{problem['loc'][-1]}: {problem['msg']}")

    def refused(request: Request, error: Any) -> Response:
        if isinstance(error, RoutingError):
            return refusal(error.status_code, error.detail)
        return refusal(503 if isinstance(error, LogError) else 400, str(error))

    app.add_exception_handler(RequestValidationError, invalid)
    for kind in (RoutingError, FlawscopeError, ClientDisconnect):
        app.add_exception_handler(kind, refused)
