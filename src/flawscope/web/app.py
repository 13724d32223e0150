"""The HTTP interface that machines use."""

import asyncio
import mimetypes
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException as RoutingError
from starlette.requests import ClientDisconnect

from flawscope.boards.grading.rules import PRESETS, Rules, read_rules
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.core.results import BoardResult, Failure, PartResult
from flawscope.core.threads import threads
from flawscope.report.wording import in_plain_words
from flawscope.station.errors import Conflict, PictureGone, Unavailable
from flawscope.station.log.rows import Entry
from flawscope.station.settings import PageSettings
from flawscope.station.station import Station
from flawscope.web.answers import one_result, result_list, with_ids_that_fit
from flawscope.web.guard import Guard, refusal
from flawscope.web.metrics import Metrics
from flawscope.web.page.routes import PREFIX, page_routes
from flawscope.web.page.serving import served
from flawscope.web.results import result_routes
from flawscope.web.signing_in import sign_in_routes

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


class RequestOptions(BaseModel):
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
    each_board: bool = Field(
        False, description="In a batch, give a result for each of several boards in a picture."
    )
    for_order: bool = Field(True, description="Count its pieces towards the order.")

    def over(self, own: BoardOptions) -> BoardOptions:
        """Give the server's `own` options with these in their place."""
        return own.changed(
            mm_per_px=self.mm_per_px or None,
            board_width=self.board_width,
            min_score=self.min_score,
            length_axis=self.length_axis,
            bit_depth=self.bit_depth,
            rules=_preset(self.rules) if self.rules else None,
        )


@cache
def _preset(name: str) -> Rules:
    return read_rules(PRESETS / f"{name}.toml")


def create_app(station: Station, page: PageSettings) -> FastAPI:
    """Make the server, for models that are already warm."""
    # FastAPI's own documentation pages load from a CDN.
    app = FastAPI(title="Flawscope", version=version("flawscope"), docs=None)
    app.add_middleware(Guard, token=page.token or None, most_bytes=page.max_upload_mb << 20)
    _explain_errors(app)
    workers, metrics = ThreadPoolExecutor(threads(), "request"), Metrics()
    station.listeners.append(metrics.count)

    async def inspect_and_log(
        model: str, files: list[Encoded], asked: RequestOptions
    ) -> list[Entry]:
        options = asked.over(station.settings.options)

        def work() -> list[Entry]:
            inspections = station.inspect(model, files, options, each_board=asked.each_board)
            return station.record(
                model,
                with_ids_that_fit(inspections),
                options,
                part_id=asked.part_id,
                review=asked.review,
                for_order=asked.for_order,
            )

        with metrics.seconds.labels(model).time():
            return await asyncio.get_running_loop().run_in_executor(workers, work)

    @app.post(
        "/inspect/{model}",
        responses={200: {"model": BoardResult | PartResult}, 422: {"model": Failure}},
        openapi_extra={"requestBody": _BODY},
    )
    async def inspect(
        model: str, request: Request, options: Annotated[RequestOptions, Query()]
    ) -> Response:
        """Inspect one picture, sent as the body or as a form's file."""
        batch = f"/inspect/{model}/batch"
        # One frame must not be graded as if it were the board.
        if served(station, model).model.joins(station.settings.options):
            raise HTTPException(400, f"send all the pictures of a board in one form to {batch}")
        if options.each_board:
            raise HTTPException(400, f"each_board gives a list; send the picture to {batch}")
        file, *others = await _uploads(request)
        if others:
            raise HTTPException(400, f"the form holds several files; send those to {batch}")
        file = file._replace(name=options.name or file.name)
        [entry] = await inspect_and_log(model, [file], options)
        return one_result(entry)

    @app.post(
        "/inspect/{model}/batch",
        responses={200: {"model": list[BoardResult | PartResult]}},
        openapi_extra={"requestBody": _BATCH_BODY},
    )
    async def inspect_batch(
        model: str, request: Request, options: Annotated[RequestOptions, Query()]
    ) -> Response:
        """Inspect a form's files, grouped into boards by the server's `join` and `faces`."""
        served(station, model)
        files = await _uploads(request)
        if len({Path(file.name) for file in files}) < len(files) or options.name:
            raise HTTPException(400, "each file in the form needs a file name of its own")
        return result_list(await inspect_and_log(model, files, options))

    @app.get("/order")
    def order() -> list[dict[str, str | int]]:
        """Each product that has a quantity, and how many pieces of it have been planned."""
        return [line._asdict() for line in station.order.lines()]

    @app.post("/order/new")
    def new_order() -> list[dict[str, str | int]]:
        """Set the order back to no pieces."""
        station.order.start_anew()
        return order()

    @app.get("/health")
    def health() -> JSONResponse:
        """200 if pictures can be judged, logged and sent; otherwise 503, with the reasons."""
        station.log.try_again()
        state = station.health()
        status, code = ("error", 503) if state.problems else ("ok", 200)
        return JSONResponse({"status": status} | state._asdict(), code)

    @app.get("/metrics", name="metrics")
    def collect_metrics() -> Response:
        """For Prometheus."""
        return Response(metrics.text(station), media_type="text/plain; version=0.0.4")

    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    for routes in (result_routes(station), page_routes(station), sign_in_routes(page.token)):
        app.include_router(routes)
    # Windows may have .js registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


async def _uploads(request: Request) -> list[Encoded]:
    if request.headers.get("content-type", "").partition(";")[0] != "multipart/form-data":
        return [Encoded("picture", await request.body())]
    pictures = []
    async with request.form(max_files=_MOST_FILES, max_fields=20) as form:
        for key, value in form.multi_items():
            if isinstance(value, UploadFile):
                name = (value.filename or "picture")[-_LONGEST_NAME:]
                pictures.append(Encoded(name, await value.read()))
            elif key in RequestOptions.model_fields:
                raise HTTPException(
                    400, f"give {key} in the address, as ?{key}=..., not in the form"
                )
    if not pictures:
        raise HTTPException(400, "the form holds no file")
    return pictures


def _explain_errors(app: FastAPI) -> None:
    def invalid(request: Request, error: Any) -> Response:
        problem = error.errors()[0]
        is_unknown = problem["type"] == "extra_forbidden"
        cause = (
            "there is no such option; /openapi.json lists them" if is_unknown else problem["msg"]
        )
        return refusal(400, f"{problem['loc'][-1]}: {cause}")

    def refused(request: Request, error: Any) -> Response:
        if isinstance(error, RoutingError):
            return refusal(error.status_code, error.detail)
        status = {PictureGone: 404, Conflict: 409, Unavailable: 503}.get(type(error), 400)
        is_for_the_page = request.url.path.startswith(f"{PREFIX}/")
        return refusal(status, in_plain_words(str(error)) if is_for_the_page else str(error))

    app.add_exception_handler(RequestValidationError, invalid)
    for kind in (RoutingError, FlawscopeError, ClientDisconnect):
        app.add_exception_handler(kind, refused)
