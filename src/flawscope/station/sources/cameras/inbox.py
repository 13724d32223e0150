"""Where frames wait between the thread that reads a camera and the one that inspects."""

import threading
from collections import deque
from typing import NamedTuple

from flawscope.core.errors import PictureError
from flawscope.core.frames import Frame
from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.connection import NO_FRAME, Shot, now

QUEUE_BYTES = 60 * 1280 * 720 * 3
"""One second of 1280x720 in colour at 60 frames a second."""
MOST_FRAMES = 10_000
"""Spoilt frames have no bytes, and must not pile up either."""


class _Numbered(NamedTuple):
    shot: Shot
    number: int

    @property
    def size(self) -> int:
        return 0 if self.shot.pixels is None else self.shot.pixels.nbytes


class Inbox:
    """Numbers the frames and keeps the newest. One thread at a time may wait for them."""

    def __init__(self, name: str, problem: str) -> None:
        self.problem: str | None = problem
        """Why no pictures come just now."""
        self.asked_at = NO_FRAME
        """When `take` was called, for as long as it waits."""
        self._name = name
        self._frames: deque[_Numbered] = deque()
        self._bytes = 0
        self._number = 0
        self._changed = threading.Condition()

    def set_problem(self, problem: str | None) -> None:
        """Say why no pictures come, or that they do again."""
        with self._changed:
            self.problem = problem
            self._changed.notify_all()

    def skip(self, count: int = 1) -> None:
        """Leave a gap in the numbers. Before the first frame there is nothing to miss."""
        with self._changed:
            if self._number:
                self._number += count

    def put(self, shot: Shot) -> None:
        """Add a frame. The oldest make room, so that the gap is seen with the very next one."""
        with self._changed:
            self._number += 1
            self._frames.append(_Numbered(shot, self._number))
            self._bytes += self._frames[-1].size
            while len(self._frames) > 1 and self._is_overfull():
                self._pop()
            self._changed.notify_all()

    def take(self, timeout_s: float) -> Frame:
        """Give the first frame that is exposed after this call."""
        with self._changed:
            self.asked_at = now()
            try:
                self._changed.wait_for(lambda: self._drop_stale() or self.problem, timeout_s)
            finally:
                self.asked_at = NO_FRAME
            if self._frames:
                return self._give()
            raise CameraLost(
                self.problem
                or f"{self._name} gave no new picture within {timeout_s:.1f} s; "
                "allow more time, or make the camera quicker"
            )

    def next_frame(self, timeout_s: float) -> Frame | None:
        """Give the oldest frame. A lost camera is waited for too, so that no caller spins."""
        with self._changed:
            if self._changed.wait_for(lambda: self._frames, timeout_s):
                return self._give()
            if self.problem:
                raise CameraLost(self.problem)
            return None

    def _is_overfull(self) -> bool:
        return self._bytes > QUEUE_BYTES or len(self._frames) > MOST_FRAMES

    def _drop_stale(self) -> bool:
        """Say whether a frame is left."""
        while self._frames and self._frames[0].shot.exposed_after < self.asked_at:
            self._pop()
        return bool(self._frames)

    def _pop(self) -> _Numbered:
        self._bytes -= self._frames[0].size
        return self._frames.popleft()

    def _give(self) -> Frame:
        shot, number = self._pop()
        if shot.pixels is None:
            raise PictureError(f"{self._name} {shot.spoilt}")
        return Frame(shot.pixels, number)
