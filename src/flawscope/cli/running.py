"""Running a station in a terminal, whichever command has made its settings."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from logging.handlers import MemoryHandler
from typing import TYPE_CHECKING, NamedTuple

from flawscope.boards.grading.orders import count_pieces
from flawscope.core.errors import require_extra
from flawscope.core.results import Result
from flawscope.report.boards.orders import describe_order
from flawscope.report.tables import result_name, why_for_review
from flawscope.station.choices import with_choices
from flawscope.station.line import Line
from flawscope.station.settings import PageSettings, StationSettings
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.settings import FolderSettings, ReplaySettings
from flawscope.station.station import Station

if TYPE_CHECKING:
    from flawscope.web.server import Server

_WAKE_S = 0.2
"""On Windows, a wait without an end does not hear Ctrl-C."""
_STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    _STOP_SIGNALS.append(signal.SIGBREAK)  # Ctrl-Break, all that a program can send to just one

logger = logging.getLogger("flawscope")


class Addresses(NamedTuple):
    """Where a station that has started can be reached."""

    page: str | None
    plc: dict[str, str]


def open_page(page: PageSettings) -> Server:
    """Take the page's port, or say how to install the server."""
    modules = ("fastapi", "uvicorn", "httptools", "prometheus_client", "python_multipart")
    require_extra("serve", "The page and HTTP", *modules)
    from flawscope.web.server import Server

    return Server(page)


def run_station(
    settings: StationSettings,
    *,
    reword: Callable[[str], str],
    jsonl: bool = False,
    started: Callable[[Addresses], None] = lambda addresses: None,
) -> None:
    """Run until Ctrl-C, or until a recording ends that nobody can ask about.

    `reword` puts the settings' names in a message as the user knows them.
    """

    def each(result: Result) -> None:
        said = f"{result_name(result)}: {result.headline}"
        if why := result.why_not_judged or why_for_review(result):
            said += f". {reword(why)}"
        try:
            print(result.to_json() if jsonl else said, flush=True)
        except OSError as error:  # as on a full disk, which must not end the station
            logger.error("%s is logged, but cannot be printed: %s", result.image, error.strerror)
        if count_pieces([result]) and (lines := station.order.lines()):
            logger.warning(describe_order(lines))

    with ExitStack() as stack:
        announce = stack.enter_context(_announcing(reword))
        station = stack.enter_context(Station(with_choices(settings)))
        server = stack.enter_context(open_page(settings.page)) if settings.page else None
        line = stack.enter_context(Line(station, each))
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: line.stop.set())
        page = server.address if server else None
        announce([*_what_runs(station, line, page), *station.notices])
        line.start()
        started(Addresses(page, line.plc.urls if line.plc else {}))
        if server:
            server.serve(station, until=line.stop)
        while not line.stop.wait(_WAKE_S):
            pass


def _what_runs(station: Station, line: Line, page: str | None) -> Iterator[str]:
    source, log = station.settings.source, station.settings.log
    if page:
        yield f"Serving {', '.join(station.versions)} at {page}"
    if isinstance(source, FolderSettings):
        yield f"Watching {source.folder}; results go to {log}"
    elif isinstance(source, CameraSettings):
        yield f"Taking pictures from {source.name}; results go to {log}"
    elif source:
        recording = source.replay if isinstance(source, ReplaySettings) else source.video
        yield f"Playing {recording}; results go to {log}"
    for address in line.plc.addresses if line.plc else ():
        yield f"The PLC finds {address}"
    if "model" in (chosen := station.settings.chosen_on_the_page):
        yield f"{station.line_model} judges the line, as was chosen on the page"
    if chosen := chosen - {"model"}:
        yield f"From the page's Set-up: the {' and the '.join(sorted(chosen))}"


@contextmanager
def _announcing(reword: Callable[[str], str]) -> Iterator[Callable[[list[str]], None]]:
    """Hold back the station's messages until it is announced: scripts read the first line."""

    class Rewording(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return reword(super().format(record))

    held, terminal = MemoryHandler(capacity=1), logging.StreamHandler()
    terminal.setFormatter(Rewording())

    def announce(lines: list[str]) -> None:
        for line in lines:
            terminal.handle(logging.makeLogRecord({"msg": line}))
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
