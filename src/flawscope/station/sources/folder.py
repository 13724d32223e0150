"""Inspecting files as a camera writes them, each exactly once."""

import os
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import filterfalse, takewhile
from pathlib import Path

from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.pictures import Encoded, Renamed
from flawscope.core.threads import parallel_map
from flawscope.io.folders import is_junk_folder, is_picture
from flawscope.station.dispatch import Dispatcher
from flawscope.station.errors import Unavailable
from flawscope.station.health import Health
from flawscope.station.inspections import Inspection
from flawscope.station.sources.arrivals import SETTLE_S, Arrivals, Lot
from flawscope.station.sources.events import Events
from flawscope.station.sources.lots import inspect_lot
from flawscope.station.sources.places import Places
from flawscope.station.sources.settings import FolderSettings
from flawscope.station.sources.survey import Survey, place_of

RESCAN_S = 0.25
"""The least pause between two searches of the folder."""
STUCK_S = 60.0
"""A watcher that has not come round for this long is held up, as by a share that hangs."""

_PAUSE_PER_SECOND = 10
"""Searching gets a tenth of the time."""
_TURN_S = 0.2
"""How long it searches, or takes up pictures, before it looks for newer ones."""
_IDLE_S, _RETRY_S = 0.05, 1.0


def require_watching(settings: FolderSettings) -> None:
    """Refuse a folder that cannot be watched."""
    require_extra("watch", "Watching a folder", "watchfiles")
    if not settings.folder.is_dir():
        raise FlawscopeError(f"{settings.folder} is not a folder")


class Watcher:
    """A `Source`. A picture is known by its path and content, so a name may be used again.

    A board in several pictures is inspected once none has come for `board_wait` seconds.
    """

    def __init__(self, folder: FolderSettings, dispatcher: Dispatcher) -> None:
        station, options = dispatcher.station, dispatcher.station.settings.options
        self._station, self._dispatcher = station, dispatcher
        self._folder = os.path.abspath(folder.folder)
        self._versions = station.versions[station.line_model]
        self._joins = self._versions.model.joins(options)
        station.settings.check_suits(self._versions.model)
        wait = max(folder.board_wait, SETTLE_S) if self._joins else SETTLE_S
        self._arrivals = Arrivals(station.log, self._folder, self._lot_of, wait)
        self._places = Places(dispatcher)
        self._events = Events(self._folder)
        self._survey: Survey | None = None
        """The latest that is complete."""
        self._unheard: set[str] = set()
        self._failure, self._came_round = "", time.monotonic()

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. A folder or log that fails for a while is tried again."""
        try:
            with self._events:
                self._follow(stop)
        finally:
            self._places.give_up()

    def health(self) -> Health:
        """Say what keeps pictures from being found. Any thread may ask."""
        problems = list(self._survey.out_of_sight.values()) if self._survey else []
        problems += [problem for problem in (self._events.problem, self._failure) if problem]
        if time.monotonic() - self._came_round > STUCK_S:
            problems.append(f"watching {self._folder} is held up; does its share or disk answer?")
        return Health(problems, backlog=self._arrivals.backlog)

    def _follow(self, stop: threading.Event) -> None:
        searching, busy = self._search(), True
        while not stop.is_set():
            self._came_round = time.monotonic()
            self._dispatcher.alive()
            try:
                heard = list(filter(self._is_ours, self._events.take(0 if busy else _IDLE_S)))
                self._unheard.difference_update(heard)
                self._arrivals.hear_of(heard)
                busy = next(searching)
                self._places.keep_for(self._arrivals.just_arrived(), self._arrivals)
                # Until the folder has been searched, a board may have frames that are not known.
                if self._survey or not self._joins:
                    busy |= self._work(stop)
                self._failure = ""
            except (FlawscopeError, OSError, RuntimeError) as error:
                # The station itself reports why it is unavailable.
                self._failure = "" if isinstance(error, Unavailable) else str(error)
                searching = self._search()
                stop.wait(_RETRY_S)

    def _search(self) -> Iterator[bool]:
        """Search again and again, a turn at a time. Yields whether a search is under way."""
        while True:
            place, survey = place_of(self._folder), Survey(self._folder, self._survey)
            began, turns = time.monotonic(), 0
            turn_began = began
            for _ in survey.steps():
                if time.monotonic() - turn_began > _TURN_S:
                    yield True
                    turn_began, turns = time.monotonic(), turns + 1
            spent = turns * _TURN_S + time.monotonic() - turn_began
            pause = max(RESCAN_S, _PAUSE_PER_SECOND * spent)
            self._take_in(survey, period=pause + time.monotonic() - began)
            next_search = time.monotonic() + pause
            yield False
            while time.monotonic() < next_search and place_of(self._folder) == place:
                yield False
            if place_of(self._folder) != place:
                self._events.restart()

    def _take_in(self, survey: Survey, period: float) -> None:
        before, self._survey = self._survey, survey
        # A board's next frame may be found only by the next search.
        found = self._arrivals.take_in(survey, before, lag=period if self._joins else 0)
        if before:
            self._unheard = {path for path in (*self._unheard, *found) if path in survey.pictures}

    def _is_ours(self, path: str) -> bool:
        file, folder = Path(path), Path(self._folder)
        between = file.parents[: len(file.parts) - len(folder.parts) - 1]
        with suppress(OSError):  # the search reports a folder that cannot be looked in
            inside = is_picture(file) and file.is_relative_to(folder)
            return inside and not any(map(is_junk_folder, between))
        return False

    def _lot_of(self, path: str) -> Hashable:
        if self._joins:
            model, options = self._versions.model, self._station.settings.options
            with suppress(FlawscopeError):  # a name that fits no pattern gets its error later
                [workpiece] = model.group([Renamed(path, Path(path))], options)
                return workpiece.name or Path(path)
        return path

    def _work(self, stop: threading.Event) -> bool:
        """Take up ripe lots for one turn. Returns whether there were any."""
        ripe, end = self._arrivals.ripe(), time.monotonic() + _TURN_S
        in_time = takewhile(lambda _: time.monotonic() < end and not stop.is_set(), ripe)
        written = filterfalse(self._arrivals.waits_for_writer, in_time)
        for lot, inspections in parallel_map(self._inspect, map(self._arrivals.lot, written)):
            self._came_round = time.monotonic()
            if inspections is None:
                self._arrivals.put_off(lot)
            else:
                self._finish(lot, inspections)
        return bool(ripe)

    def _inspect(self, lot: Lot) -> tuple[Lot, list[Inspection] | None]:
        return lot, inspect_lot(self._station, lot)

    def _finish(self, lot: Lot, inspections: list[Inspection]) -> None:
        name = self._versions.name
        to_log = self._places.as_the_plc_gets(lot.key, inspections)
        entries = self._station.record(name, to_log, on_disk=True, again=lot.added_to)
        if inspections and inspections[0].readable:
            file = Encoded(inspections[0].result.image, inspections[0].data)
            self._station.viewfinder.show(file, is_triggered=True)
        self._places.answer(lot.key, [entry.result for entry in entries])
        self._arrivals.finish(lot)
        if not self._unheard.isdisjoint(lot.stamps):  # no event came in all the time it settled
            self._unheard.difference_update(lot.stamps)
            self._events.restart()
