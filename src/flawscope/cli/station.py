"""`flawscope serve`, `watch`, `versions` and `boards order`."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from logging.handlers import MemoryHandler
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from flawscope.boards.grading.saw import Saw
from flawscope.cli import options as o
from flawscope.cli.terminal import note, show, with_flags
from flawscope.core.errors import FlawscopeError, require_extra

if TYPE_CHECKING:
    from flawscope.core.results import Result
    from flawscope.station.log.log import Log
    from flawscope.station.settings import StationSettings
    from flawscope.station.station import Station

LogFolder = Annotated[Path, Option("--log", "--out", metavar="DIR", help="Where the log is kept.")]
Mqtt = Annotated[str | None, o.option("URL", "Publish to mqtt://HOST[:PORT][/TOPIC].")]
KeepDays = Annotated[float, Option(metavar="N", help="How long uncorrected pictures are kept.")]


def serve(
    context: Context,
    model: Annotated[
        list[str] | None, o.option("M", "A .flaw file, besides timber; may be repeated.")
    ] = None,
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
    rig: o.Rig = None,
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
    """Inspect over HTTP, and serve the operator's page."""
    require_extra(
        "serve",
        "flawscope serve",
        "fastapi",
        "uvicorn",
        "httptools",
        "prometheus_client",
        "python_multipart",
    )
    from flawscope.station.settings import PageSettings
    from flawscope.station.station import Station
    from flawscope.web.server import serve

    page = PageSettings(host=host, port=port, token=token, max_upload_mb=max_upload_mb)
    settings = replace(_settings(context, model or []), page=page, backbone=backbone)
    with _announcing() as announce, Station(settings) as station:
        names = ", ".join(station.versions)
        serve(station, page, lambda address: announce(station, f"Serving {names} at {address}"))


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
    rig: o.Rig = None,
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
    from flawscope.boards.grading.orders import count_pieces
    from flawscope.report.boards.orders import describe_order
    from flawscope.report.tables import result_name, why_for_review
    from flawscope.station.settings import FolderSettings
    from flawscope.station.sources.folder import Watcher
    from flawscope.station.station import Station

    def each(result: "Result") -> None:
        said = f"{result_name(result)}: {result.headline}"
        if why := result.why_not_judged or why_for_review(result):
            said += f". {with_flags(why)}"
        print(result.to_json() if jsonl else said, flush=True)
        if count_pieces([result]) and (lines := station.order.lines()):
            note(describe_order(lines))

    settings = _settings(context, [model or "timber"])
    settings = replace(settings, folder=FolderSettings(folder, board_wait))
    stop = threading.Event()
    with _announcing() as announce, Station(settings) as station:
        watcher = Watcher(station, each)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        announce(station, f"Watching {folder}; results go to {log}")
        watcher.run(stop)


def versions(
    log: LogFolder = Path("flawscope-log"),
    use: Annotated[str | None, o.option("VERSION", "Go back to this version.")] = None,
    model: Annotated[str | None, o.option("NAME", "Only this model, such as timber.")] = None,
) -> None:
    """List every model that serve and watch have used, or go back to one."""
    from flawscope.report.tables import Table
    from flawscope.station.versions import go_back

    name = model and Path(model).stem
    with closing(_existing_log(log)) as opened:
        if use is not None:
            go_back(opened, use, name)
        history = [version for version in opened.versions() if name in (None, version.model)]
    in_use = {version.file: version for version in history}.values()
    rows = [
        (
            version.model,
            version.model_hash,
            time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(version.time)),
            version.cause,
            str(version.file),
            "in use" if version in in_use else "",
        )
        for version in reversed(history)
    ]
    show(Table("Versions, newest first", ("Model", "Version", "Since", "Why", "File", ""), rows))
    if not rows:
        print("The log has no versions of that yet. They are noted when serve or watch starts.")


def order(
    products: Annotated[Path, o.option("FILE", "The product list that serve or watch was given.")],
    new: Annotated[bool, Option("--new", help="Set the order back to no pieces.")] = False,
    log: LogFolder = Path("flawscope-log"),
) -> None:
    """Show how far serve and watch have filled an order, or start it anew."""
    from flawscope.boards.grading.products import read_products
    from flawscope.report.boards.orders import order_table
    from flawscope.station.order import RunningOrder

    with closing(_existing_log(log)) as opened:
        running = RunningOrder(opened, read_products(products))
        if not running.lines():
            raise FlawscopeError(f"{products} gives no product a quantity")
        if new:
            running.start_anew()
        show(order_table(running.lines()))


def _existing_log(folder: Path) -> "Log":
    from flawscope.station.log.database import FILE_NAME
    from flawscope.station.log.log import Log

    if not (folder / FILE_NAME).is_file():
        raise FlawscopeError(f"there is no log in {folder}; name its folder with --log")
    return Log(folder)


def _settings(context: Context, models: list[str]) -> "StationSettings":
    from flawscope.station.settings import StationSettings

    given = context.params
    return StationSettings(
        models=models,
        options=o.board_options(context),
        log=Path(given["log"]),
        keep_days=given["keep_days"],
        mqtt=given["mqtt"],
    )


@contextmanager
def _announcing() -> Iterator[Callable[["Station", str], None]]:
    """Hold back the station's messages until it is announced: scripts read the first line."""
    logger, held = logging.getLogger("flawscope"), MemoryHandler(capacity=1)
    terminal = logging.StreamHandler()

    def announce(station: "Station", started: str) -> None:
        for line in (started, *station.notices):
            note(line)
        # Uvicorn closes every handler as it starts, and a closed MemoryHandler passes nothing on.
        logger.handlers = [terminal if one is held else one for one in logger.handlers]
        held.setTarget(terminal)
        held.flush()

    logger.addHandler(held)
    try:
        yield announce
    finally:
        logger.removeHandler(held)
        logger.removeHandler(terminal)
