"""A station at work on a line: its source runs on a thread, and its PLC gets the results."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from flawscope.core.results import Result
from flawscope.core.threads import one_blas_thread
from flawscope.station.dispatch import Dispatcher
from flawscope.station.health import Health
from flawscope.station.outputs.plc.plc import Plc
from flawscope.station.settings import StationSettings
from flawscope.station.sources.cameras.opening import wait_until_open
from flawscope.station.sources.folder import Watcher
from flawscope.station.sources.opening import camera_for, source_for
from flawscope.station.sources.settings import FolderSettings
from flawscope.station.sources.source import LOOK_UP_S, Source
from flawscope.station.station import Station

_RAN_OUT = "the recording has ended, so no more pictures come"


class Line:
    """A context manager, within a station's own. `each` sees every result that is logged.

    Entering opens the camera and the PLC's servers, and `start` then sets them to work. Whatever
    stopped the source by itself is raised on leaving.
    """

    def __init__(self, station: Station, each: Callable[[Result], None]) -> None:
        self.stop = threading.Event()
        """Set it to stop the source. It is also set when there is nothing left to do."""
        self.plc = plc_for(station.settings, healthy=self._is_fit, troubled=self._is_troubled)
        self._station, self._dispatcher = station, Dispatcher(station, self.plc, each)
        self._source: Source | None = None
        self._has_run_out = False
        self._crash: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="source", daemon=True)
        self._on_leaving = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._source = self._open_source(stack)
            self._station.sources.append(self._health)
            stack.callback(self._station.sources.remove, self._health)
            if self.plc:
                stack.enter_context(self.plc)
                self._station.outputs.append(self.plc.health)
                stack.callback(self._station.outputs.remove, self.plc.health)
            self._on_leaving = stack.pop_all()
        return self

    def start(self) -> None:
        """Begin to take pictures."""
        if self._source:
            self._thread.start()

    def __exit__(self, *_: object) -> None:
        with self._on_leaving:
            self.stop.set()
            if self._thread.is_alive():
                self._thread.join()
        if self._crash:
            raise self._crash

    def _open_source(self, stack: ExitStack) -> Source | None:
        settings = self._station.settings.source
        if settings is None:
            return None
        if isinstance(settings, FolderSettings):
            return Watcher(settings, self._dispatcher)
        camera = stack.enter_context(camera_for(settings))
        wait_until_open(camera)
        return source_for(settings.trigger, camera, self._dispatcher)

    def _run(self) -> None:
        assert self._source
        try:
            if self.plc:
                self.plc.ready()
            with one_blas_thread():
                self._source.run(self.stop)
            self._has_run_out = not self.stop.is_set()
            # Results are still to be fetched from a PLC's servers or the page.
            while (self.plc or self._station.settings.page) and not self.stop.wait(LOOK_UP_S):
                self._dispatcher.alive()
        except BaseException as error:  # a station that ends is restarted; one that idles is not
            self._crash = error
        finally:
            self.stop.set()

    def _health(self) -> Health:
        if self._has_run_out:
            return Health([_RAN_OUT])
        return self._source.health() if self._source else Health()

    def _is_fit(self) -> bool:
        return self._crash is None and not self._station.problems_of_judging()

    def _is_troubled(self) -> bool:
        return bool(self._station.mqtt and self._station.mqtt.had_problems)


def plc_for(
    settings: StationSettings, *, healthy: Callable[[], bool], troubled: Callable[[], bool]
) -> Plc | None:
    """Give the PLC's servers, if the settings ask for them. They are yet to be entered."""
    if settings.plc is None or settings.source is None:
        return None
    options = settings.options
    return Plc(
        settings.plc,
        takes_triggers=settings.source.trigger == "plc",
        grades=options.rules.grades if options.rules else (),
        products=[product.name for product in options.products],
        healthy=healthy,
        troubled=troubled,
    )
