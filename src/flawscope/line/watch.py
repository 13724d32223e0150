"""Inspecting files as a camera writes them, each exactly once."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.results import Failure, Result
from flawscope.core.threads import parallel_map
from flawscope.io.folders import is_junk_folder, is_picture, walk
from flawscope.io.images import Encoded
from flawscope.line.shift import Shift, logger

SETTLE_S = 0.25
"""How long a file must stay unchanged."""
PATIENCE_S = 30.0
"""How long one that looks unfinished must stay unchanged before it is taken as it is."""
RESCAN_S = 5.0
MOST_BYTES = 2**30


class _Stamp(NamedTuple):
    size: int
    modified: int


class _Pending(NamedTuple):
    stamp: _Stamp
    since: float
    wait: float


class _Read(NamedTuple):
    result_id: str
    data: bytes
    result: Result | None
    """None if it was logged before."""


class Watcher:
    """A picture is known by its path and content, so a name used again is a new picture."""

    def __init__(self, shift: Shift, folder: Path, each: Callable[[Result], None]) -> None:
        require_extra("watch", "flawscope watch", "watchfiles")
        if not folder.is_dir():
            raise FlawscopeError(f"{folder} is not a folder")
        self._shift, self._folder, self._each = shift, Path(os.path.abspath(folder)), each
        [self._name] = shift.models
        rows = shift.log.read("SELECT * FROM files")
        self._done = {
            Path(os.fsdecode(row["path"])): _Stamp(row["size"], row["modified"]) for row in rows
        }
        self._pending: dict[Path, _Pending] = {}
        self._model_stamp = _stamp(shift.models[self._name].file)

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. A folder or log that fails for a while is tried again."""
        import watchfiles

        while not stop.is_set():
            try:
                next_scan = 0.0
                changes = watchfiles.watch(
                    self._folder,
                    watch_filter=None,
                    ignore_permission_denied=True,
                    debounce=100,
                    step=20,
                    rust_timeout=100,
                    yield_on_timeout=True,
                    stop_event=stop,
                )
                for changed in changes:
                    self._notice(
                        filter(self._is_ours, (Path(path) for _, path in changed)), surely=True
                    )
                    if (started := time.monotonic()) >= next_scan:
                        self._rescan()
                        next_scan = time.monotonic() + max(
                            RESCAN_S, 10 * (time.monotonic() - started)
                        )
                    self._work(stop)
            except (FlawscopeError, OSError, RuntimeError) as error:
                logger.error("%s; trying again", error)
                stop.wait(RESCAN_S)

    def _is_ours(self, path: Path) -> bool:
        between = path.parents[: len(path.parts) - len(self._folder.parts) - 1]
        return (
            is_picture(path)
            and path.is_relative_to(self._folder)
            and not any(map(is_junk_folder, between))
        )

    def _notice(self, paths: Iterable[Path], *, surely: bool) -> None:
        """An event means a change even if the size and time, which may be coarse, are the same."""
        for path in paths:
            stamp, waiting = _stamp(path), self._pending.get(path)
            known = waiting.stamp if waiting else self._done.get(path)
            if stamp and (surely or stamp != known):
                self._pending[path] = _Pending(stamp, time.monotonic(), SETTLE_S)

    def _rescan(self) -> None:
        present = list(filter(is_picture, walk(self._folder, strict=False)))
        self._notice(present, surely=False)
        gone = [p for p in self._done.keys() - set(present) if p.is_relative_to(self._folder)]
        with self._shift.log.writing() as database:
            database.executemany(
                "DELETE FROM files WHERE path = ?", [[os.fsencode(p)] for p in gone]
            )
        for path in gone:
            del self._done[path]
        file = self._shift.models[self._name].file
        if (stamp := _stamp(file)) != self._model_stamp:
            self._model_stamp = stamp
            self._shift.open(self._name, file)

    def _work(self, stop: threading.Event) -> None:
        now = time.monotonic()
        ripe = [(path, p) for path, p in self._pending.items() if now - p.since >= p.wait]
        for (path, pending), read in zip(ripe, parallel_map(self._read, ripe), strict=True):
            if stop.is_set():
                return
            if read is None:
                stamp = _stamp(path)
                del self._pending[path]
                if stamp == pending.stamp:
                    self._pending[path] = pending._replace(wait=PATIENCE_S)
                else:
                    self._notice([path], surely=True)
                continue
            result_id, data, result = read
            if result and self._shift.record(self._name, result, data, result_id, path=str(path)):
                self._each(result)
            with self._shift.log.writing() as database:
                database.execute(
                    "REPLACE INTO files VALUES (?, ?, ?)", (os.fsencode(path), *pending.stamp)
                )
            self._done[path] = self._pending.pop(path).stamp

    def _read(self, job: tuple[Path, _Pending]) -> _Read | None:
        """None if the file is not ready."""
        path, pending = job
        overdue, data, trouble = pending.wait >= PATIENCE_S, b"", ""
        try:
            if pending.stamp.size > MOST_BYTES:
                trouble = f"{path} is over the limit of {MOST_BYTES >> 20} MB"
            else:
                data = path.read_bytes()
        except OSError as error:  # on Windows, the camera may still hold it
            trouble = f"{path} cannot be opened: {error.strerror}"
        if _stamp(path) != pending.stamp or not (overdue or _looks_finished(data)):
            return None
        result_id = hashlib.sha256(os.fsencode(path) + b"\0" + data).hexdigest()[:32]
        if self._shift.log.read("SELECT 1 FROM results WHERE id = ?", result_id):
            return _Read(result_id, data, None)
        if trouble:
            return _Read(result_id, data, Failure(image=str(path), error=trouble))
        result, picture = self._shift.models[self._name].station.inspect(Encoded(str(path), data))
        return _Read(result_id, data, result) if picture or overdue else None


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Stamp(status.st_size, status.st_mtime_ns)


def _looks_finished(data: bytes) -> bool:
    """Decoders accept a file without its last bytes, or one sized first and still being filled."""
    if data.startswith(b"\x89PNG"):
        return b"IEND" in data[-64:-4]
    if data.startswith(b"\xff\xd8"):
        return data.rstrip(b"\0").endswith(b"\xff\xd9")
    return bool(data[-16_384:].strip(b"\0"))
