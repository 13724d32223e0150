"""The HTTP interface that machines use."""

import asyncio
import mimetypes
import time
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

from flawscope.boards.grading.rules import PRESETS, read_rules
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Failure, PartResult
from flawscope.core.threads import threads
from flawscope.io.images import Encoded
from flawscope.line.log import LogError
from flawscope.line.server.guard import Guard, refusal
from flawscope.line.server.operator import operator_routes, served
from flawscope.line.shift import Shift, outcome_of

_STATIC = Path(__file__).with_name("static")
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
    },
}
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
    name: str | None = Field(None, max_length=500, description="What to call the picture.")
    part_id: str | None = Field(None, max_length=500, description="For the log and MQTT.")
    review: bool = Field(False, description="Put it in the review queue whatever its result.")

    def changes(self) -> dict[str, Any]:
        """As keywords of `Shift.inspect`."""
        changes = self.model_dump(exclude={"name"}, exclude_none=True)
        if self.mm_per_px or self.board_width:
            changes |= {"mm_per_px": self.mm_per_px, "board_width": self.board_width}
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
        picture = await _upload(request, options.name)
        started = time.perf_counter()
        afterwards = BackgroundTasks()
        job = partial(shift.inspect, model, picture, later=afterwards.add_task, **options.changes())
        result_id, result = await asyncio.get_running_loop().run_in_executor(workers, job)
        seconds.labels(model).observe(time.perf_counter() - started)
        results.labels(model, outcome_of(result)).inc()
        status = 422 if isinstance(result, Failure) else 200
        return Response(
            result.to_json(), status, {"X-Result-Id": result_id}, "application/json", afterwards
        )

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
            drift.labels(name).set(len(shift.warnings(name)))
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    app.include_router(operator_routes(shift, backbone))
    # Windows may have .js registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


async def _upload(request: Request, name: str | None) -> Encoded:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return Encoded(name or "picture", await request.body())
    async with request.form(max_files=1, max_fields=20) as form:
        if fields := [
            key for key in form if key in Options.model_fields and isinstance(form[key], str)
        ]:
            raise HTTPException(
                400, f"give {fields[0]} in the address, as ?{fields[0]}=..., not in the form"
            )
        for file in form.values():
            if isinstance(file, UploadFile):
                return Encoded(name or file.filename or "picture", await file.read())
    raise HTTPException(400, "the form holds no file")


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
