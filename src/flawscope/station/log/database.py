"""The connection to the log's file: transactions, and what goes wrong with them."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from flawscope.station.errors import Unavailable
from flawscope.station.log.schema import FORMAT, format_of, migrate

FILE_NAME = "log.sqlite"
LEAST_FREE_BYTES = 100 * 2**20
LOCKED_S = 5.0
"""A log that another writer has held for this long counts as locked."""

DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_PATIENT_MS, _IMPATIENT_MS = 20_000, 100


class Database:
    """One connection, shared by threads. Several processes may each have one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged = False
        """Set by a query that meets damage, and set or cleared by a check of the whole file."""
        self._lock, self._failure = threading.RLock(), ""
        self._busy_since: float | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.file = folder.resolve() / FILE_NAME
            self._database = sqlite3.connect(
                self.file, timeout=_PATIENT_MS / 1000, check_same_thread=False, isolation_level=None
            )
            self._database.row_factory = sqlite3.Row
            if format_of(self._database) > FORMAT:
                raise Unavailable(f"the log in {folder} is from a newer Flawscope; upgrade")
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            self._opened = self.file.stat()
            if format_of(self._database) < FORMAT:
                with self.transaction():
                    migrate(self._database)
        except (OSError, ValueError, sqlite3.Error) as error:
            raise Unavailable(f"cannot open the log in {folder}: {error}") from error

    def close(self) -> None:
        """Leave it as one file."""
        with self._lock:
            self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing, while no other thread or process writes. These may be nested."""
        with self._lock, self._noting_errors("write"):
            if self._database.in_transaction:
                yield
                return
            if gone := self.gone():
                raise Unavailable(gone)
            with self._database:
                self._busy_since = self._busy_since or time.monotonic()
                self._database.execute("BEGIN IMMEDIATE")
                self._busy_since = None
                yield

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """Give up in a moment if the log is in use. This is for whoever must report that it is."""
        if not self._lock.acquire(timeout=_IMPATIENT_MS / 1000):
            raise Unavailable(f"the log in {self.folder} is in use")
        try:
            self.read(f"PRAGMA busy_timeout = {_IMPATIENT_MS}")
            yield
        finally:
            with suppress(Unavailable):
                self.read(f"PRAGMA busy_timeout = {_PATIENT_MS}")
            self._lock.release()

    def problems(self) -> list[str]:
        """Say what keeps, or will soon keep, results from being logged. This never waits."""
        if gone := self.gone():
            return [gone]
        problems = [self._failure] if self._failure else []
        if self.damaged:
            problems.append(
                f"the log in {self.folder} is damaged; stop, move the files {FILE_NAME}* aside, "
                "and start again"
            )
        if self._is_locked():
            problems.append(f"the log in {self.folder} is locked by another program")
        if self._disk_is_full():
            problems.append(f"the disk that holds {self.folder} is full")
        return problems

    def gone(self) -> str:
        """Say so if the file is no longer there. SQLite would go on writing to it."""
        with suppress(OSError):
            if os.path.samestat(self.file.stat(), self._opened):
                return ""
        return f"the log in {self.folder} was removed or replaced; put it back, or start again"

    def _is_locked(self) -> bool:
        busy_since = self._busy_since
        return busy_since is not None and time.monotonic() - busy_since >= LOCKED_S

    def _disk_is_full(self) -> bool:
        try:
            return shutil.disk_usage(self.file.parent).free < LEAST_FREE_BYTES
        except OSError:
            return False

    def write(self, statement: str, *values: object) -> int:
        """Run a statement, and count the rows that it changed."""
        with self.transaction():
            return self._database.execute(statement, values).rowcount

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Run a quick query. Within a transaction, it sees what that has written."""
        with self._lock, self._noting_errors("read"):
            return self._database.execute(query, values).fetchall()

    def read_apart(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Run a query on a connection of its own, so that the line never waits for it."""
        if gone := self.gone():  # connecting would make an empty one
            raise Unavailable(gone)
        with self._noting_errors("read"), closing(sqlite3.connect(self.file)) as reader:
            reader.row_factory = sqlite3.Row
            return reader.execute(query, values).fetchall()

    @contextmanager
    def _noting_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cause = f"cannot {verb} the log in {self.folder}: {error}"
            if error_code(error) in DAMAGE_CODES:
                self.damaged = True
            elif error_code(error) != sqlite3.SQLITE_BUSY:
                self._failure, self._busy_since = cause, None
            raise Unavailable(cause) from error


def error_code(error: sqlite3.Error) -> int:
    """SQLite's primary code, or 0 for an error of Python's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
