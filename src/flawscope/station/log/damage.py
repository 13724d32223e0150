"""Looking through the whole log for damage, which queries meet only by chance."""

import sqlite3
import threading
import time
from contextlib import closing, suppress

from flawscope.station.log.database import DAMAGE_CODES, Database, error_code

LEAST_PAUSE_S = 2.0

_PAUSE_PER_SECOND = 100
"""A check reads the whole file, so it gets a hundredth of the time."""
_FIRST_CHECK_S = 2.0


class DamageCheck:
    """Keeps the log's `damaged` up to date, on a connection and a thread of its own."""

    def __init__(self, log: Database) -> None:
        self._log = log
        self._checked, self._stopping = threading.Event(), threading.Event()
        self._database: sqlite3.Connection | None = None
        self._thread = threading.Thread(target=self._run, name="log check", daemon=True)

    def start(self) -> None:
        """Wait a moment for the first check, so that a damaged log does not begin as healthy."""
        self._thread.start()
        self._checked.wait(_FIRST_CHECK_S)

    def stop(self) -> None:
        """Break off a check that is under way."""
        self._stopping.set()
        while self._thread.is_alive():
            with suppress(sqlite3.ProgrammingError):  # it has just been closed
                if database := self._database:
                    database.interrupt()
            self._thread.join(0.05)

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            started = time.monotonic()
            self._check()
            self._checked.set()
            pause = max(LEAST_PAUSE_S, _PAUSE_PER_SECOND * (time.monotonic() - started))

    def _check(self) -> None:
        """A new connection has no pages in memory, so it sees what is on the disk."""
        if self._log.gone():  # connecting would make an empty one
            return
        try:
            with closing(sqlite3.connect(self._log.file, timeout=1)) as self._database:
                [verdict] = self._database.execute("PRAGMA quick_check(1)").fetchone()
            self._log.damaged = verdict != "ok"
        except sqlite3.Error as error:
            if error_code(error) in DAMAGE_CODES:
                self._log.damaged = True
