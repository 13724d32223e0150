"""What a station does in the background: it follows its models, and keeps and drops pictures."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from flawscope.station.errors import Unavailable
from flawscope.station.log.log import ALIVE_S, Log
from flawscope.station.pictures import RecentPictures
from flawscope.station.settings import StationSettings

_TICK_S = 0.5
_FOLLOW_EVERY_S = ALIVE_S / 5
_EXPIRE_EVERY_S = 600
_PASS_BYTES_PER_S = 2**19
"""Writing every pass of a fast line, only to drop it seconds later, would wear out the disk."""
_MOST_PASS_BYTES = 8 * 2**20
"""At once, as the line waits for the log meanwhile."""


class Housekeeper:
    """It works on a thread of its own, also while no pictures come."""

    def __init__(
        self,
        log: Log,
        settings: StationSettings,
        recent: RecentPictures,
        follow_models: Callable[[], None],
    ) -> None:
        self.failure = ""
        """Why its latest round failed, if the log does not say so itself."""
        self._log, self._settings, self._recent = log, settings, recent
        self._follow_models = follow_models
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="housekeeping", daemon=True)

    def start(self) -> None:
        """Begin."""
        self._thread.start()

    def stop(self) -> None:
        """End, and save the latest passes' pictures that are only in memory."""
        self._stopping.set()
        self._thread.join()
        with suppress(Unavailable):
            self._save_passes(math.inf)

    def _run(self) -> None:
        next_expiry, next_look = 0.0, time.monotonic() + _FOLLOW_EVERY_S
        room: float = _MOST_PASS_BYTES
        while True:
            try:
                if time.monotonic() >= next_expiry:
                    next_expiry = time.monotonic() + _EXPIRE_EVERY_S
                    self._log.pictures.expire(self._settings.name, self._settings.keep_days)
                if self._stopping.wait(_TICK_S):
                    return
                room = min(room + _TICK_S * _PASS_BYTES_PER_S, _MOST_PASS_BYTES)
                room -= self._save_passes(room)
                if time.monotonic() >= next_look:
                    next_look = time.monotonic() + _FOLLOW_EVERY_S
                    self._follow_models()
                    self.failure = ""
            except Unavailable as error:
                self.failure = "" if self._log.problems() else str(error)

    def _save_passes(self, room: float) -> int:
        if passes := self._recent.take_unsaved(room):
            self._log.pictures.keep_passes(passes)
        return sum(len(data) for _, data in passes)
