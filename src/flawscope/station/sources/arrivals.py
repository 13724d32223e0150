"""Which files in a watched folder are new, have stopped changing, and are to go first."""

import os
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from flawscope.io.folders import natural_order
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Stamp
from flawscope.station.sources.survey import Survey, stamp_of
from flawscope.station.sources.writers import is_being_written

SETTLE_S = 0.25
"""How long a file must stay unchanged."""
PATIENCE_S = 30.0
"""How long one that looks unfinished must stay unchanged before it is taken as it is.

One that is open for writing is waited for as long, whether or not it changes.
"""

_FLOOD, _NEWEST = 100, 5
"""When so many wait at once, as when a folder is copied in, only the newest few count as new."""


class Lot(NamedTuple):
    """Files that are inspected together: one picture, or all those of one board."""

    key: Hashable
    stamps: dict[str, Stamp]
    overdue: bool
    mixed: bool
    """Whether some have been overwritten and others are left from an earlier time."""
    added_to: bool
    """Whether some were inspected before, and are as they were then."""

    def unchanged(self) -> bool:
        """Whether the files are still as they were."""
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())


class _Wait(NamedTuple):
    since: float
    """When the last change was noticed."""
    until: float
    overdue: bool = False
    """Whether patience has run out by then."""


class Arrivals:
    """The log remembers which files are done. Those with one `lot_of` wait for each other."""

    def __init__(
        self, log: Log, folder: str, lot_of: Callable[[str], Hashable], wait: float
    ) -> None:
        self._log, self._lot_of, self._wait = log, lot_of, wait
        self._started_ns = time.time_ns()
        inside = os.path.join(folder, "")
        self._done = {
            path: stamp for path, stamp in log.finished_files().items() if path.startswith(inside)
        }
        self._pending: dict[str, Stamp] = {}
        self._open_since: dict[str, float] = {}
        self._new: dict[Hashable, _Wait] = {}
        self._backlog: OrderedDict[Hashable, _Wait] = OrderedDict()
        self._arrived: list[Hashable] = []
        self._lots: dict[Hashable, set[str]] = defaultdict(set)
        for path in self._done:
            self._lots[lot_of(path)].add(path)

    @property
    def backlog(self) -> int:
        """How many lots wait behind the new ones."""
        return len(self._backlog)

    def __contains__(self, key: Hashable) -> bool:
        """Whether a lot is still to be inspected."""
        return key in self._new or key in self._backlog

    def just_arrived(self) -> list[Hashable]:
        """Give the lots that show a new part or board, since the last call and in their order."""
        arrived, self._arrived = self._arrived, []
        return arrived

    def hear_of(self, paths: Iterable[str]) -> None:
        """An event means a change even if the stamp, which may be coarse, is the same."""
        stamps = {path: stamp_of(path) for path in paths}
        self._expect({path: stamp for path, stamp in stamps.items() if stamp}, self._wait)
        self._forget([path for path, stamp in stamps.items() if not stamp])

    def take_in(self, survey: Survey, before: Survey | None, *, lag: float) -> list[str]:
        """Notice what no event told of, and return its paths. It waits `lag` seconds longer.

        What came before the start, or while its folder was out of sight, is backlog.
        """
        found = {}
        for path, stamp in survey.pictures.items():
            # The survey took a while, so it may be what is known that is newer.
            if not self._knows(path, stamp):
                now = stamp_of(path) if path in self._pending or path in self._done else stamp
                if now and not self._knows(path, now):
                    found[path] = now
        if before is None:
            old = {path for path, stamp in found.items() if stamp.modified < self._started_ns}
        else:
            old = {path for path in found if path.startswith(_hidden_in(before))}
        self._expect(found, self._wait + lag, old)
        hidden = _hidden_in(survey)
        unseen = (self._done.keys() | self._pending.keys()) - survey.pictures.keys()
        self._forget([p for p in unseen if not p.startswith(hidden) and not stamp_of(p)])
        self._open_since = {p: t for p, t in self._open_since.items() if is_being_written(p)}
        return list(found)

    def ripe(self) -> list[Hashable]:
        """The next lots whose files have all waited long enough, new ones first."""
        now = time.monotonic()
        new = [key for key, wait in self._new.items() if wait.until <= now]
        if len(new) > _FLOOD:
            self._backlog.update((key, self._new.pop(key)) for key in new[:-_NEWEST])
            new = new[-_NEWEST:]
        old = takewhile(lambda key: self._backlog[key].until <= now, self._backlog)
        return [*new, *islice(old, _FLOOD)]

    def waits_for_writer(self, key: Hashable) -> bool:
        """Whether a ripe lot is still being written. If so, it is soon ripe again.

        A file that stays open beyond all patience is not waited for again until it was closed.
        """
        now, waits = time.monotonic(), False
        for path in self._lots[key]:
            if is_being_written(path):
                waits |= now - self._open_since.setdefault(path, now) < PATIENCE_S
            else:
                self._open_since.pop(path, None)
        if waits:  # closing a file neither changes it nor gives an event
            self._new[key] = _Wait(self._unqueue_ripe(key).since, now + SETTLE_S)
        return waits

    def lot(self, key: Hashable) -> Lot:
        """Give the files of one that is ripe."""
        paths = [str(path) for path in natural_order(map(Path, self._lots[key]))]
        stamps = {path: self._pending.get(path) or self._done[path] for path in paths}
        earlier = [path for path in paths if path in self._done]
        overwritten = any(not _same(self._done[path], stamps[path]) for path in earlier)
        return Lot(
            key,
            stamps,
            overdue=(self._new.get(key) or self._backlog[key]).overdue,
            mixed=overwritten and any(path not in self._pending for path in paths),
            added_to=bool(earlier) and not overwritten,
        )

    def put_off(self, lot: Lot) -> None:
        """Try it again when it changes, or when patience runs out."""
        since = self._unqueue_ripe(lot.key).since
        changed = [path for path, stamp in lot.stamps.items() if stamp_of(path) != stamp]
        until = time.monotonic() + self._wait if changed else since + PATIENCE_S
        self._new[lot.key] = _Wait(since, until, overdue=not changed)
        self.hear_of(changed)

    def finish(self, lot: Lot) -> None:
        """Note that its results are in the log."""
        self._log.finish_files(lot.stamps)
        self._done |= lot.stamps
        self._unqueue(lot.key)
        for path in lot.stamps:
            self._pending.pop(path, None)

    def _knows(self, path: str, stamp: Stamp) -> bool:
        known = self._pending.get(path) or self._done.get(path)
        if known is None or not _same(known, stamp):
            return False
        if known.identity is None:
            self._done[path] = stamp
        return True

    def _expect(self, stamps: dict[str, Stamp], wait: float, old: Collection[str] = ()) -> None:
        now = time.monotonic()
        for path in sorted(stamps, key=lambda path: (stamps[path].modified, len(path), path)):
            key = self._lot_of(path)
            self._pending[path] = stamps[path]
            self._lots[key].add(path)
            if key not in self and path not in old and self._shows_a_new_part(path, key):
                self._arrived.append(key)
            queue = self._backlog if path in old and key not in self._new else self._new
            self._unqueue(key)
            queue[key] = _Wait(now, now + wait)

    def _shows_a_new_part(self, path: str, key: Hashable) -> bool:
        """An event alone shows none, and nor does a late picture of a board that has its result."""
        if done := self._done.get(path):
            return done[:2] != self._pending[path][:2]
        return not any(other in self._done for other in self._lots[key])

    def _forget(self, paths: list[str]) -> None:
        if done := [path for path in paths if path in self._done]:
            self._log.forget_files(done)
        for path in paths:
            self._done.pop(path, None)
            self._pending.pop(path, None)
            key = self._lot_of(path)
            self._lots[key].discard(path)
            if not any(other in self._pending for other in self._lots[key]):
                self._unqueue(key)
            if not self._lots[key]:
                del self._lots[key]

    def _unqueue_ripe(self, key: Hashable) -> _Wait:
        return self._new.pop(key, None) or self._backlog.pop(key)

    def _unqueue(self, key: Hashable) -> None:
        self._new.pop(key, None)
        self._backlog.pop(key, None)


def _hidden_in(survey: Survey) -> tuple[str, ...]:
    """How the paths begin that the survey could not see."""
    return tuple(os.path.join(folder, "") for folder in survey.out_of_sight)


def _same(known: Stamp, now: Stamp) -> bool:
    return known == now or (known.identity is None and known[:2] == now[:2])
