"""`flawscope serve` and `flawscope watch`."""

import signal
import socket
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from flawscope.boards.grading.saw import Saw
from flawscope.cli import options as o
from flawscope.cli.terminal import note
from flawscope.core.errors import FlawscopeError, require_extra

if TYPE_CHECKING:
    from flawscope.core.results import Result
    from flawscope.station.station import Shift

LogFolder = Annotated[Path, Option("--log", "--out", metavar="DIR", help="Where the log is kept.")]
Mqtt = Annotated[str | None, o.option("URL", "Publish to mqtt://HOST[:PORT][/TOPIC].")]
KeepDays = Annotated[float, Option(metavar="N", help="How long uncorrected pictures are kept.")]


def serve(
    context: Context,
    model: Annotated[list[str] | None, o.option("M", "A .flaw file; may be repeated.")] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535)] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any other needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        o.option(
            "TEXT", "What clients must send; or set FLAWSCOPE_TOKEN.", envvar="FLAWSCOPE_TOKEN"
        ),
    ] = None,
    max_upload_mb: Annotated[int, Option(metavar="N", min=1)] = 200,
    log: LogFolder = Path("flawscope-log"),
    mqtt: Mqtt = None,
    keep_days: KeepDays = 30,
    mm_per_px: o.MmPerPx = None,
    board_width: o.BoardWidth = None,
    min_score: o.MinScore = None,
    join: o.Join = None,
    faces: o.Faces = None,
    rules: o.Rules = None,
    products: o.Products = None,
    kerf: o.Kerf = Saw.kerf,
    trim: o.Trim = Saw.trim,
    margin: o.Margin = Saw.margin,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    backbone: o.Backbone = None,
    threads: o.Threads = None,
) -> None:
    """Inspect over HTTP, and serve the operator's page. The timber model is always there."""
    require_extra(
        "serve", "flawscope serve", "fastapi", "uvicorn", "prometheus_client", "python_multipart"
    )
    import uvicorn

    from flawscope.core.threads import one_blas_thread
    from flawscope.web.app import create_app
    from flawscope.web.guard import is_loopback

    if not is_loopback(host) and not token:
        raise FlawscopeError(
            f"--host {host} lets other PCs in, so it needs --token or FLAWSCOPE_TOKEN"
        )
    models = model or []
    if all(Path(name).stem != "timber" for name in models):
        models.append("timber")
    with _shift(models, context, "serve") as shift, one_blas_thread():
        app = create_app(
            shift, token=token or None, most_bytes=max_upload_mb << 20, backbone=backbone
        )
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            raise FlawscopeError(
                f"cannot listen on {host} port {port}: {error.strerror}"
            ) from error
        # Accepted connections inherit this; without it, an answer's body waits for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"[{host}]" if ":" in host else host
        note(f"Serving {', '.join(shift.models)} at http://{name}:{listener.getsockname()[1]}/")
        # Uvicorn raises the signal again once it has stopped; the log must still be closed.
        signal.signal(signal.SIGTERM, lambda *_: None)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=20)).run(
            [listener]
        )


def watch(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the camera writes.")],
    model: o.BoardModel = None,
    jsonl: o.Jsonl = False,
    board_wait: Annotated[
        float,
        Option(metavar="SECONDS", min=0, max=25, help="The longest pause in a board's pictures."),
    ] = 3,
    log: LogFolder = Path("flawscope-log"),
    mqtt: Mqtt = None,
    keep_days: KeepDays = 30,
    mm_per_px: o.MmPerPx = None,
    board_width: o.BoardWidth = None,
    min_score: o.MinScore = None,
    join: o.Join = None,
    faces: o.Faces = None,
    rules: o.Rules = None,
    products: o.Products = None,
    kerf: o.Kerf = Saw.kerf,
    trim: o.Trim = Saw.trim,
    margin: o.Margin = Saw.margin,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Inspect each picture that appears in a folder, until Ctrl-C."""
    from flawscope.station.outcomes import outcome_of
    from flawscope.station.sources.folder import Watcher

    def each(result: "Result") -> None:
        said = getattr(result, "error", None) or f"{result.image}: {outcome_of(result)}"
        print(result.to_json() if jsonl else said, flush=True)

    stop = threading.Event()
    with _shift([model or "timber"], context, "watch") as shift:
        watcher = Watcher(shift, folder, each, board_wait)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        note(f"Watching {folder}; results go to {log}")
        watcher.run(stop)


def _shift(models: list[str], context: Context, sender: str) -> "Shift":
    from flawscope.boards.geometry.joining import Grouping
    from flawscope.station.station import Shift

    given: dict[str, Any] = context.params
    folder, options = Path(given["log"]), o.inspection_options(context)
    return Shift(
        models,
        options,
        folder=folder,
        sender=sender,
        broker=given["mqtt"],
        keep_days=given["keep_days"],
        grouping=Grouping(given["join"], given["faces"]),
    )
