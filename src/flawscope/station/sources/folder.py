"""Inspecting files as a camera writes them, each exactly once."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.results import BoardResult, Failure, Result
from flawscope.core.threads import parallel_map
from flawscope.io.folders import is_junk_folder, is_picture
from flawscope.station.sources.arrivals import SETTLE_S, Arrivals, Lot, stamp_of
from flawscope.station.station import Inspection, Shift, logger

RESCAN_S = 5.0
MOST_BYTES = 2**30


class Watcher:
    """A picture is known by its path and content, so a name used again is a new picture.

    A board in several pictures is inspected once none has come for `board_wait` seconds.
    """

    def __init__(
        self, shift: Shift, folder: Path, each: Callable[[Result], None], board_wait: float = 3
    ) -> None:
        require_extra("watch", "flawscope watch", "watchfiles")
        if not folder.is_dir():
            raise FlawscopeError(f"{folder} is not a folder")
        self._shift, self._folder, self._each = shift, Path(os.path.abspath(folder)), each
        [(self._name, served)] = shift.models.items()
        if shift.grouping and not shift.joins(self._name):
            raise FlawscopeError("`join` and `faces` are for boards")
        wait = max(board_wait, SETTLE_S) if shift.grouping else SETTLE_S
        self._arrivals = Arrivals(shift.log, self._folder, self._lot_of, wait)
        self._model_stamp = stamp_of(served.file)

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
                self._reload_model()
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
        with suppress(FlawscopeError):  # a name that fits no pattern gets its error later
            return self._shift.grouping([path])[0].board_id or path
        return path

    def _reload_model(self) -> None:
        file = self._shift.models[self._name].file
        if (stamp := stamp_of(file)) != self._model_stamp:
            self._model_stamp = stamp
            self._shift.open(self._name, file)

    def _work(self, stop: threading.Event) -> None:
        lots = self._arrivals.ripe()
        for lot, inspections in zip(lots, parallel_map(self._inspect, lots), strict=True):
            if stop.is_set():
                return
            for inspection in inspections:
                result = inspection.result
                joined = isinstance(result, BoardResult) and result.frames
                if self._shift.record(
                    self._name, inspection, path=None if joined else result.image
                ):
                    self._each(result)
            (self._arrivals.finish if inspections else self._arrivals.put_off)(lot)

    def _inspect(self, lot: Lot) -> list[Inspection]:
        """Nothing, if the files are not ready."""
        contents: dict[Path, bytes] = {}
        try:
            contents = _read(lot)
            if not lot.overdue and not all(map(_looks_finished, contents.values())):
                return []
            inspections = self._shift.examine(self._name, contents)
        except FlawscopeError as error:
            first = min(lot.stamps)
            failure = Failure(image=str(first), error=str(error))
            inspections = [Inspection(failure, contents.get(first, b""), readable=False)]
        if not lot.unchanged() or not (lot.overdue or all(i.readable for i in inspections)):
            return []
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
