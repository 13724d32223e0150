"""The latest picture that the source has taken, for whoever sets up the camera."""

import time
from typing import NamedTuple

from flawscope.core.frames import Frame
from flawscope.core.pictures import Encoded

_WATCHED_S = 2.0


class Glimpse(NamedTuple):
    """A picture, and when it was taken."""

    taken: Frame | Encoded
    time: float


class Viewfinder:
    """The source shows it each picture, and any thread may look."""

    def __init__(self) -> None:
        self._latest: Glimpse | None = None
        self._watched_until = -float("inf")

    @property
    def is_watched(self) -> bool:
        """Whether someone has just looked, and so would like a fresh picture."""
        return time.monotonic() < self._watched_until

    def show(self, taken: Frame | Encoded) -> None:
        """Take the place of the picture before."""
        self._latest = Glimpse(taken, time.time())

    def look(self) -> Glimpse | None:
        """Give the latest picture, if there has been one."""
        self._watched_until = time.monotonic() + _WATCHED_S
        return self._latest
