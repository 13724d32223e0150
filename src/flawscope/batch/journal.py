"""What a batch has finished so far, so that it can be resumed."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from flawscope.batch.task import Task
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Workpiece
from flawscope.core.results import Failure, Result

Done = list[tuple[Result, str]]
"""Results, each with the name of its overlay."""


@dataclass(frozen=True)
class Journal:
    """An entry counts only for the same files, unchanged, under the same model and options."""

    database: sqlite3.Connection
    settings: str

    @classmethod
    @contextmanager
    def open(cls, out: Path, task: Task, *, resume: bool) -> Iterator["Journal"]:
        """The journal in `out`, emptied unless the run is resumed."""
        path = out / ".journal"
        try:
            with closing(sqlite3.connect(path, isolation_level=None)) as database:
                database.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                    "CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, results TEXT);"
                    + ("" if resume else "DELETE FROM done;")
                )
                yield cls(database, repr((task.model.digest, task.options)))
        except sqlite3.Error as error:
            raise FlawscopeError(
                f"cannot use {path} ({error}); is another run writing there?"
            ) from error

    def find(self, workpiece: Workpiece) -> Done | None:
        """Its results, if it was finished."""
        row = self.database.execute(
            "SELECT results FROM done WHERE key = ?", [self._key(workpiece)]
        ).fetchone()
        if row is None:
            return None
        from flawscope.io.results import parse_result

        return [(parse_result(result), overlay) for result, overlay in json.loads(row[0])]

    def add(self, workpiece: Workpiece, done: Done) -> None:
        """Note its results, unless one failed and is worth another try."""
        if not any(isinstance(result, Failure) for result, _ in done):
            entry = json.dumps([(result.to_dict(), overlay) for result, overlay in done])
            self.database.execute("REPLACE INTO done VALUES (?, ?)", [self._key(workpiece), entry])

    def _key(self, workpiece: Workpiece) -> str:
        files = []
        for file in workpiece.files:
            with suppress(OSError):  # one that has gone gives a failure, which is never noted
                status = os.stat(file.name)
                files.append((status.st_size, status.st_mtime_ns))
        return hashlib.sha256(ascii((self.settings, workpiece, files)).encode()).hexdigest()
