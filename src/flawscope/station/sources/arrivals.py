"""Which files in a watched folder are new, and have stopped changing."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from flawscope.io.folders import is_picture, natural_order, walk
from flawscope.station.log.log import Log

SETTLE_S = 0.25
"""How long a file must stay unchanged."""
PATIENCE_S = 30.0
"""How long one that looks unfinished must stay unchanged before it is taken as it is."""


class Stamp(NamedTuple):
    """What tells, without reading a file, that it has changed."""

    size: int
    modified: int


def stamp_of(path: Path) -> Stamp | None:
    """None if the file has gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns)


class Lot(NamedTuple):
    """Files that are inspected together: one picture, or all those of one board."""

    stamps: dict[Path, Stamp]
    overdue: bool
    mixed: bool
    """Whether some have been overwritten and others are left from an earlier time."""
    added_to: bool
    """Whether some were inspected before, and are as they were then."""

    def unchanged(self) -> bool:
        """Whether the files are still as they were."""
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())


class _Pending(NamedTuple):
    stamp: Stamp
    since: float
    wait: float


class Arrivals:
    """The log remembers which files are done. Those with one `lot_of` wait for each other."""

    def __init__(
        self, log: Log, folder: Path, lot_of: Callable[[Path], Hashable], wait: float
    ) -> None:
        self._log, self._folder, self._lot_of, self._wait = log, folder, lot_of, wait
        self._done = {
            path: Stamp(*stamp)
            for path, stamp in log.finished_files().items()
            if path.is_relative_to(folder)
        }
        self._pending: dict[Path, _Pending] = {}
        self._lots: dict[Hashable, set[Path]] = defaultdict(set)
        for path in self._done:
            self._lots[lot_of(path)].add(path)

    def notice(self, paths: Iterable[Path], *, surely: bool) -> None:
        """An event means a change even if the size and time, which may be coarse, are the same."""
        for path in paths:
            stamp, waiting = stamp_of(path), self._pending.get(path)
            known = waiting.stamp if waiting else self._done.get(path)
            if stamp is None:
                self._forget(path)
            elif surely or stamp != known:
                self._pending[path] = _Pending(stamp, time.monotonic(), self._wait)
                self._lots[self._lot_of(path)].add(path)

    def rescan(self) -> None:
        """Notice what no event told of."""
        present = dict.fromkeys(filter(is_picture, walk(self._folder, strict=False)))
        self.notice(present | self._done, surely=False)

    def ripe(self) -> list[Lot]:
        """The lots whose files have all waited long enough."""
        now, lots = time.monotonic(), []
        for key in dict.fromkeys(map(self._lot_of, self._pending)):
            paths = natural_order(self._lots[key])
            new = {path: self._pending[path] for path in paths if path in self._pending}
            if all(now - pending.since >= pending.wait for pending in new.values()):
                stamps = {p: new[p].stamp if p in new else self._done[p] for p in paths}
                overdue = all(pending.wait >= PATIENCE_S for pending in new.values())
                overwritten = any(self._done.get(p, stamps[p]) != stamps[p] for p in new)
                mixed = overwritten and len(new) < len(paths)
                added_to = not overwritten and any(path in self._done for path in paths)
                lots.append(Lot(stamps, overdue, mixed, added_to))
        return lots

    def put_off(self, lot: Lot) -> None:
        """Try it again when it changes, or when patience runs out."""
        for path in lot.stamps.keys() & self._pending.keys():
            self._pending[path] = self._pending[path]._replace(wait=PATIENCE_S)
        self.notice(lot.stamps, surely=False)

    def finish(self, lot: Lot) -> None:
        """Note that its results are in the log."""
        self._log.finish_files(lot.stamps)
        self._done |= lot.stamps
        for path in lot.stamps:
            self._pending.pop(path, None)

    def _forget(self, path: Path) -> None:
        if path in self._done:
            self._log.forget_file(path)
            del self._done[path]
        self._pending.pop(path, None)
        key = self._lot_of(path)
        self._lots[key].discard(path)
        if not self._lots[key]:
            del self._lots[key]
