"""What a batch has finished so far, so that it can be resumed."""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from flawscope.batch.task import Task
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Workpiece
from flawscope.core.results import Failure, Result

Done = list[tuple[Result, str]]
"""Results, each with the name of its overlay."""

_TABLE = "CREATE TABLE done (key TEXT PRIMARY KEY, results TEXT)"
_NOT_A_JOURNAL = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


@dataclass(frozen=True)
class Journal:
    """An entry counts only for the same files, unchanged, under the same model and options."""

    database: sqlite3.Connection
    settings: str
    keys: dict[str, str] = field(default_factory=dict)
    """As each workpiece's files were before it was inspected."""

    @classmethod
    @contextmanager
    def open(cls, out: Path, task: Task, *, resume: bool) -> Iterator[Journal]:
        """The journal in `out`, emptied unless the run is resumed."""
        path = out / ".journal"
        try:
            if (database := _open_if_sound(path)) is None:
                if resume:
                    logging.getLogger("flawscope").warning(
                        "%s is damaged, so all pictures are inspected again.", path
                    )
                _remove(path)
                database = _open_if_sound(path)
            assert database
            with closing(database):
                if not resume:
                    database.execute("DELETE FROM done")
                yield cls(database, repr((task.model.digest, task.options, task.line_scan)))
        except sqlite3.Error as error:
            in_use = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            hint = "; is another run writing there?" if in_use else ""
            raise FlawscopeError(f"cannot use {path} ({error}){hint}") from error

    def find(self, workpiece: Workpiece) -> Done | None:
        """Its results, if it was finished and they can still be read."""
        key = self.keys[repr(workpiece)] = self._key(workpiece)
        query = "SELECT CAST(results AS BLOB) FROM done WHERE key = ?"
        if (row := self.database.execute(query, [key]).fetchone()) is None:
            return None
        from flawscope.io.results import parse_result

        try:
            return [(parse_result(result), overlay) for result, overlay in json.loads(row[0])]
        except ValueError, TypeError, FlawscopeError:  # SQLite checks pages, not their content
            return None

    def add(self, workpiece: Workpiece, done: Done) -> None:
        """Note its results, unless one failed and is worth another try."""
        if not any(isinstance(result, Failure) for result, _ in done):
            entry = json.dumps([(result.to_dict(), overlay) for result, overlay in done])
            key = self.keys[repr(workpiece)]
            self.database.execute("REPLACE INTO done VALUES (?, ?)", [key, entry])

    def _key(self, workpiece: Workpiece) -> str:
        files = []
        for file in workpiece.files:
            with suppress(OSError):  # one that has gone gives a failure, which is never noted
                status = os.stat(file.name)
                files.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return hashlib.sha256(ascii((self.settings, workpiece, files)).encode()).hexdigest()


def _open_if_sound(path: Path) -> sqlite3.Connection | None:
    """Open it and keep other runs out. None means that it is damaged, or no journal."""
    with ExitStack() as unless_sound:
        database = sqlite3.connect(path, timeout=1, isolation_level=None)
        unless_sound.callback(database.close)
        try:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; BEGIN EXCLUSIVE; COMMIT"
            )
            if not (tables := database.execute("SELECT sql FROM sqlite_master").fetchall()):
                database.execute(_TABLE)
            elif tables[0] != (_TABLE,):
                return None
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return None
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _NOT_A_JOURNAL:
                return None
            raise
        unless_sound.pop_all()
        return database


def _remove(path: Path) -> None:
    """With it goes SQLite's own rollback file, which would damage the next."""
    try:
        for file in (path, path.with_name(f"{path.name}-journal")):
            file.unlink(missing_ok=True)
    except OSError as error:
        raise FlawscopeError(f"cannot remove the damaged {path}: {error.strerror}") from error
