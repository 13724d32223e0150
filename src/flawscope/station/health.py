"""How a station is, and telling the terminal and the other stations when that changes."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from flawscope.station.errors import Unavailable
from flawscope.station.log.log import ALIVE_S, Log

LOOK_EVERY_S = 0.5

_SHARE_EVERY_S = ALIVE_S / 5
_BACKLOG_EVERY_S = 30.0

logger = logging.getLogger("flawscope")


class Health(NamedTuple):
    """Each text stays the same for as long as its cause lasts, so that it is told only once."""

    problems: Sequence[str] = ()
    """Why pictures may go unjudged, or results unlogged or unsent."""
    notes: Sequence[str] = ()
    """What is worth knowing, but is no fault of this station."""
    backlog: int = 0
    """How many older pictures wait behind the new ones."""

    @classmethod
    def of(cls, *parts: Health) -> Health:
        """The health of a whole."""
        return cls(
            [problem for part in parts for problem in part.problems],
            [note for part in parts for note in part.notes],
            sum(part.backlog for part in parts),
        )


class Reporter:
    """Looks at a station's health in the background. It never waits long for the log."""

    def __init__(self, log: Log, sender: str, health: Callable[[], Health]) -> None:
        self.about_others: list[str] = []
        """The problems of the other stations on the log."""
        self._log, self._sender, self._health = log, sender, health
        self._told: list[str] = []
        self._backlog_told: float | None = None
        self._next_share = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="health", daemon=True)

    def start(self) -> None:
        """Begin to look."""
        self._thread.start()

    def stop(self) -> None:
        """Look no more."""
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(LOOK_EVERY_S):
            self._log.try_again()
            health = self._health()
            self._tell(health)
            self._tell_backlog(health.backlog)
            if time.monotonic() >= self._next_share:
                self._share(list(health.problems))

    def _tell(self, health: Health) -> None:
        now = [*health.problems, *health.notes]
        for text in self._told:
            if text not in now:
                logger.warning("No longer so: %s", text)
        for text in health.problems:
            if text not in self._told:
                logger.error("Problem: %s", text)
        for text in health.notes:
            if text not in self._told:
                logger.warning("Note: %s", text)
        self._told = now

    def _tell_backlog(self, count: int) -> None:
        told = self._backlog_told
        if count and (told is None or time.monotonic() - told >= _BACKLOG_EVERY_S):
            logger.warning("Backlog: %d older pictures wait; new ones go first.", count)
            self._backlog_told = time.monotonic()
        elif not count and told is not None:
            logger.warning("The backlog is done.")
            self._backlog_told = None

    def _share(self, problems: list[str]) -> None:
        """This write is also what finds a log that cannot be written while no pictures come."""
        with suppress(Unavailable), self._log.impatient():
            self._log.share_problems(self._sender, problems)
            self.about_others = [
                f"{other}: {problem}"
                for other, its_problems in self._log.problems_of_others(self._sender).items()
                for problem in its_problems
            ]
            self._next_share = time.monotonic() + _SHARE_EVERY_S
