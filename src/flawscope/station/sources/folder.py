"""Inspecting files as a camera writes them, each exactly once."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.pictures import Encoded, Renamed
from flawscope.core.results import Failure, Result
from flawscope.core.threads import parallel_map
from flawscope.io.folders import is_junk_folder, is_picture
from flawscope.station.errors import Unavailable
from flawscope.station.sources.arrivals import SETTLE_S, Arrivals, Lot
from flawscope.station.station import Inspection, Station, logger

RESCAN_S = 5.0
MOST_BYTES = 2**30


class Watcher:
    """A picture is known by its path and content, so a name used again is a new picture.

    A board in several pictures is inspected once none has come for `board_wait` seconds.
    """

    def __init__(self, station: Station, each: Callable[[Result], None]) -> None:
        """Watch the folder in the station's settings. `each` sees each result that is logged."""
        require_extra("watch", "flawscope watch", "watchfiles")
        folder, options = station.settings.folder, station.settings.options
        assert folder
        self._station, self._folder, self._each = station, Path(os.path.abspath(folder.path)), each
        [(self._name, self._versions)] = station.versions.items()
        joins = self._versions.model.joins(options)
        if (options.join or options.faces) and not joins:
            raise FlawscopeError("`join` and `faces` are for boards")
        wait = max(folder.board_wait, SETTLE_S) if joins else SETTLE_S
        self._arrivals = Arrivals(station.log, self._folder, self._lot_of, wait)

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. A folder or log that fails for a while is tried again."""
        while not stop.is_set():
            try:
                self._follow(stop)
            except (FlawscopeError, OSError, RuntimeError) as error:
                logger.error("%s; trying again", error)
                stop.wait(RESCAN_S)

    def _follow(self, stop: threading.Event) -> None:
        import watchfiles

        next_scan = 0.0
        for changes in watchfiles.watch(
            self._folder,
            watch_filter=None,
            ignore_permission_denied=True,
            debounce=100,
            step=20,
            rust_timeout=100,
            yield_on_timeout=True,
            stop_event=stop,
        ):
            changed = (Path(path) for _, path in changes)
            self._arrivals.notice(filter(self._is_ours, changed), surely=True)
            if (started := time.monotonic()) >= next_scan:
                self._arrivals.rescan()
                next_scan = time.monotonic() + max(RESCAN_S, 10 * (time.monotonic() - started))
            self._work(stop)

    def _is_ours(self, path: Path) -> bool:
        between = path.parents[: len(path.parts) - len(self._folder.parts) - 1]
        return (
            is_picture(path)
            and path.is_relative_to(self._folder)
            and not any(map(is_junk_folder, between))
        )

    def _lot_of(self, path: Path) -> Hashable:
        model, options = self._versions.model, self._station.settings.options
        with suppress(FlawscopeError):  # a name that fits no pattern gets its error later
            [workpiece] = model.group([Renamed(str(path), path)], options)
            return workpiece.name or path
        return path

    def _work(self, stop: threading.Event) -> None:
        lots = self._arrivals.ripe()
        for lot, inspections in zip(lots, parallel_map(self._inspect, lots), strict=True):
            if stop.is_set():
                return
            if inspections:
                for entry in self._station.record(
                    self._name, inspections, on_disk=True, again=lot.added_to
                ):
                    self._each(entry.result)
                self._arrivals.finish(lot)
            else:
                self._arrivals.put_off(lot)

    def _inspect(self, lot: Lot) -> list[Inspection]:
        """Give nothing if the files are not ready."""
        contents: dict[Path, bytes] = {}
        try:
            contents = _read(lot)
            if not lot.overdue and not all(map(_looks_finished, contents.values())):
                return []
            files = [Encoded(str(path), data) for path, data in contents.items()]
            inspections = self._station.inspect(self._name, files)
        except Unavailable:
            raise
        except FlawscopeError as error:
            first, model_hash = min(lot.stamps), self._versions.model.digest
            failure = Failure(image=str(first), error=str(error))
            data = contents.get(first, b"")
            inspections = [Inspection("", failure, model_hash, None, data, readable=False)]
        all_readable = all(inspection.readable for inspection in inspections)
        if not lot.unchanged() or not (all_readable or lot.overdue):
            return []
        return self._with_lasting_ids(inspections, lot, contents)

    def _with_lasting_ids(
        self, inspections: list[Inspection], lot: Lot, contents: dict[Path, bytes]
    ) -> list[Inspection]:
        """The same files always give the same ids, so that none is logged twice after a crash."""
        known_by = hashlib.sha256(os.fsencode(self._name))
        for path, stamp in lot.stamps.items():
            known_by.update(os.fsencode(path) + b"\0" + contents.get(path, repr(stamp).encode()))
        return [
            inspection._replace(id=hashlib.sha256(b"%d" % n + known_by.digest()).hexdigest()[:32])
            for n, inspection in enumerate(inspections)
        ]


def _read(lot: Lot) -> dict[Path, bytes]:
    first = min(lot.stamps)
    if lot.mixed:
        raise FlawscopeError(
            f"the board of {first} has both overwritten and older pictures; "
            "give each board its own name, or remove the old pictures first"
        )
    if sum(stamp.size for stamp in lot.stamps.values()) > MOST_BYTES:
        raise FlawscopeError(f"{first} is over the limit of {MOST_BYTES >> 20} MB")
    try:
        return {path: path.read_bytes() for path in lot.stamps}
    except OSError as error:  # on Windows, the camera may still hold it
        raise FlawscopeError(f"{error.filename} cannot be opened: {error.strerror}") from error


def _looks_finished(data: bytes) -> bool:
    """Decoders accept a file without its last bytes, or one sized first and still being filled."""
    if data.startswith(b"\x89PNG"):
        return b"IEND" in data[-64:-4]
    if data.startswith(b"\xff\xd8"):
        return data.rstrip(b"\0").endswith(b"\xff\xd9")
    return bool(data[-16_384:].strip(b"\0"))
