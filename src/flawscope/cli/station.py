"""`flawscope run`, `serve`, `watch`, `versions` and `boards order`."""

import time
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from flawscope.boards.grading.saw import Saw
from flawscope.cli import options as o
from flawscope.cli.terminal import show, with_flags, with_keys
from flawscope.core.errors import FlawscopeError

if TYPE_CHECKING:
    from flawscope.station.log.log import Log
    from flawscope.station.settings import StationSettings

LogFolder = Annotated[Path, Option("--log", "--out", metavar="DIR", help="Where the log is kept.")]
Mqtt = Annotated[str | None, o.option("URL", "Publish to mqtt://HOST[:PORT][/TOPIC].")]
KeepDays = Annotated[float, Option(metavar="N", help="How long uncorrected pictures are kept.")]


def run(
    file: Annotated[Path, Argument(metavar="STATION.toml", help="What to connect, and how.")],
    check: Annotated[bool, Option("--check", help="Try every connection, and exit.")] = False,
    jsonl: o.Jsonl = False,
    threads: o.Threads = None,
) -> None:
    """Take pictures from a camera, and give the results to a PLC, the page and MQTT."""
    from flawscope.cli.running import run_station
    from flawscope.station.choices import with_choices
    from flawscope.station.file import read_station_file

    try:
        settings = read_station_file(file)
        if check:
            _check(with_choices(settings))
        else:
            run_station(settings, reword=with_keys, jsonl=jsonl)
    except FlawscopeError as error:
        raise FlawscopeError(with_keys(str(error))) from error


def _check(settings: StationSettings) -> None:
    from flawscope.cli.running import open_page
    from flawscope.station.check import attempt_check, check_station

    def page() -> str:
        assert settings.page
        with open_page(settings.page) as server:
            return f"it can be served at {server.address}"

    is_right = True
    of_the_page = [attempt_check("Page", page)] if settings.page else []
    for checked in chain(check_station(settings), of_the_page):
        mark = "ok" if checked.is_right else "WRONG"
        print(f"{mark:<6}{checked.part}: {with_keys(checked.said)}", flush=True)
        is_right &= checked.is_right
    if not is_right:
        raise Exit(2)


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
    from flawscope.cli.running import run_station
    from flawscope.station.settings import PageSettings

    page = PageSettings(host=host, port=port, token=token, max_upload_mb=max_upload_mb)
    settings = replace(_settings(context, model or []), page=page, backbone=backbone)
    run_station(settings, reword=with_flags)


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
    from flawscope.cli.running import run_station
    from flawscope.station.sources.settings import FolderSettings

    settings = _settings(context, [model or "timber"])
    settings = replace(settings, name="watch", source=FolderSettings(folder, board_wait))
    run_station(settings, reword=with_flags, jsonl=jsonl)


def versions(
    log: LogFolder = Path("flawscope-log"),
    use: Annotated[str | None, o.option("VERSION", "Go back to this version.")] = None,
    model: Annotated[str | None, o.option("NAME", "Only this model, such as timber.")] = None,
) -> None:
    """List every model that a station has used, or go back to one."""
    from flawscope.report.tables import Table
    from flawscope.station.versions import go_back

    name = name_in_log(model)
    with closing(existing_log(log)) as opened:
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
        print("The log has no versions of that yet. They are noted when a station starts.")


def order(
    products: Annotated[Path, o.option("FILE", "The product list that the station was given.")],
    new: Annotated[bool, Option("--new", help="Set the order back to no pieces.")] = False,
    log: LogFolder = Path("flawscope-log"),
) -> None:
    """Show how far the stations have filled an order, or start it anew."""
    from flawscope.boards.grading.products import read_products
    from flawscope.report.boards.orders import order_table
    from flawscope.station.order import RunningOrder

    with closing(existing_log(log)) as opened:
        running = RunningOrder(opened, read_products(products))
        if not running.lines():
            raise FlawscopeError(f"{products} gives no product a quantity")
        if new:
            running.start_anew()
        show(order_table(running.lines()))


def name_in_log(model: str | None) -> str | None:
    """The log's name for a model that is given by that name, which may hold dots, or by file."""
    return model and Path(model).name.removesuffix(".flaw")


def existing_log(folder: Path) -> Log:
    """Open a log, but never make one."""
    from flawscope.station.log.database import FILE_NAME
    from flawscope.station.log.log import Log

    if not (folder / FILE_NAME).is_file():
        raise FlawscopeError(f"there is no log in {folder}; name its folder with --log")
    return Log(folder)


def _settings(context: Context, models: list[str]) -> StationSettings:
    from flawscope.station.settings import StationSettings

    given = context.params
    return StationSettings(
        models=models,
        options=o.board_options(context),
        log=Path(given["log"]),
        keep_days=given["keep_days"],
        mqtt=given["mqtt"],
    )
