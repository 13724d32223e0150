"""The pictures that the source takes, for whoever sets up the camera or collects from it."""

import math
import threading
import time
from typing import NamedTuple

from flawscope.core.frames import Frame
from flawscope.core.pictures import Encoded
from flawscope.station.errors import Conflict

_WATCHED_S = 2.0
_COLLECTED_S = 90.0
"""A browser may let a tab in the background ask only once a minute."""
_MOST_HELD_BYTES = 256 * 2**20


class Glimpse(NamedTuple):
    """A picture, and when it was taken."""

    taken: Frame | Encoded
    time: float


class Viewfinder:
    """The source shows it each picture, and any thread may look."""

    def __init__(self) -> None:
        self._latest: Glimpse | None = None
        self._watched_until = self._collected_until = -math.inf
        self._lock = threading.Lock()
        self._held: list[Glimpse] = []
        self._held_bytes = self._missed = 0
        self._collected_for = ""

    @property
    def is_watched(self) -> bool:
        """Whether someone has just looked, and so would like a fresh picture."""
        return time.monotonic() < self._watched_until

    def show(self, taken: Frame | Encoded, *, is_triggered: bool) -> None:
        """Take the place of the picture before. Only one that a part triggered is collected."""
        self._latest = glimpse = Glimpse(taken, time.time())
        if is_triggered and time.monotonic() < self._collected_until:
            with self._lock:
                self._held_bytes += (
                    taken.pixels.nbytes if isinstance(taken, Frame) else len(taken.data)
                )
                if self._held_bytes > _MOST_HELD_BYTES:
                    self._missed += 1
                else:
                    self._held.append(glimpse)

    def look(self) -> Glimpse | None:
        """Give the latest picture, if there has been one."""
        self._watched_until = time.monotonic() + _WATCHED_S
        return self._latest

    def start_collecting(self, purpose: str) -> None:
        """Hold the pictures from now on for this purpose, and no longer for any other."""
        self._collected_for = purpose
        self.collect(purpose, go_on=True)

    def collect(self, purpose: str, *, go_on: bool) -> tuple[list[Glimpse], int]:
        """Give the pictures since the last call, and how many more found no room."""
        with self._lock:
            if self._collected_for not in ("", purpose):
                raise Conflict("Another window has begun to collect, so this one has stopped.")
            self._collected_until = time.monotonic() + _COLLECTED_S if go_on else -math.inf
            collected = self._held, self._missed
            self._held, self._held_bytes, self._missed = [], 0, 0
        return collected
