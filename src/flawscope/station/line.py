"""A station at work on a line: its source runs on a thread, and its PLC gets the results."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from flawscope.core.results import Result
from flawscope.core.threads import one_blas_thread
from flawscope.station.dispatch import Dispatcher
from flawscope.station.health import Health
from flawscope.station.outputs.plc.plc import Plc
from flawscope.station.settings import StationSettings
from flawscope.station.sources.cameras.camera import Camera
from flawscope.station.sources.cameras.opening import wait_until_open
from flawscope.station.sources.folder import Watcher, require_watching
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
        """Set it to have the line left. It is also set when there is nothing left to do."""
        self.plc = plc_for(station.settings, healthy=self._is_fit, troubled=self._is_troubled)
        self._station, self._dispatcher = station, Dispatcher(station, self.plc, each)
        self._source: Source | None = None
        self._has_run_out = False
        self._crash: BaseException | None = None
        self._camera: Camera | None = None
        self._thread: threading.Thread | None = None
        self._break, self._pausing = threading.Event(), threading.Lock()
        self._on_leaving = ExitStack()

    def __enter__(self) -> Self:
        station, source = self._station, self._station.settings.source
        with ExitStack() as stack:
            if isinstance(source, FolderSettings):
                require_watching(source)
            elif source:
                self._camera = stack.enter_context(camera_for(source))
                wait_until_open(self._camera)
            self._source = self._new_source()
            station.sources.append(self._health)
            stack.callback(station.sources.remove, self._health)
            if self.plc:
                station.plc = stack.enter_context(self.plc)
                stack.callback(setattr, station, "plc", None)
            station.paused = self._paused
            self._on_leaving = stack.pop_all()
        return self

    def start(self) -> None:
        """Begin to take pictures."""
        if self._source:
            self._break.clear()
            self._thread = threading.Thread(target=self._run, name="source", daemon=True)
            self._thread.start()

    def __exit__(self, *_: object) -> None:
        with self._on_leaving, self._pausing:
            self.stop.set()
            self._halt()
        if self._crash:
            raise self._crash

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """The source is made afresh, as it holds on to the model and the options."""
        with self._pausing:
            self._halt()
            try:
                yield
            finally:
                if not self.stop.is_set():
                    self._start_afresh()

    def _start_afresh(self) -> None:
        try:
            self._source = self._new_source()
        except Exception as error:  # as in `_run`, the station must end rather than idle
            self._crash = error
            self.stop.set()
            raise
        self.start()

    def _halt(self) -> None:
        self._break.set()
        if self._thread:
            self._thread.join()

    def _new_source(self) -> Source | None:
        settings = self._station.settings.source
        if isinstance(settings, FolderSettings):
            return Watcher(settings, self._dispatcher)
        if settings and self._camera:
            return source_for(settings.trigger, self._camera, self._dispatcher)
        return None

    def _run(self) -> None:
        assert self._source
        try:
            if self.plc:
                self.plc.ready()
            with one_blas_thread():
                self._source.run(self._break)
            self._has_run_out = not self._break.is_set()
            # Results are still to be fetched from a PLC's servers or the page.
            while (self.plc or self._station.settings.page) and not self._break.wait(LOOK_UP_S):
                self._dispatcher.alive()
        except BaseException as error:  # a station that ends is restarted; one that idles is not
            self._crash = error
        if self._crash or not self._break.is_set():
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
        grades=options.grades,
        products=[product.name for product in options.products],
        healthy=healthy,
        troubled=troubled,
    )
