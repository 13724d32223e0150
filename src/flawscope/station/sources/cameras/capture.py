"""Reads a free-running camera through OpenCV, and works out how old each frame may be."""

import os

import cv2

from flawscope.core.arrays import Pixels
from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.connection import SILENT_S, Shot, no_answer, now
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.cameras.timing import Exposures, StampGaps, StreamClock

DRIVER_BUFFERS = 4
"""How many frames a driver may hold back. OpenCV asks Video4Linux for this many."""
MOST_BACKLOG_S = 2.0
"""A stream that is further behind is dropped, as opening it anew is the quickest way forward."""
CATCH_UP_S = 10.0
"""A stream that has not caught up by then has timestamps that run too fast."""

_FFMPEG_QUIET = "-8"
_OPENCV_SILENT = 0


def silence_opencv() -> None:
    """Else each try to open a camera prints several lines, which may hold its address."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _FFMPEG_QUIET)
    # OpenCV 4 has this function at the top, and OpenCV 5 in a module of its own.
    getattr(cv2.utils, "logging", cv2).setLogLevel(_OPENCV_SILENT)


class StampedStream:
    """A connection whose frames have timestamps: RTSP, and USB on Linux."""

    def __init__(
        self, capture: cv2.VideoCapture, settings: CameraSettings, latency_s: float
    ) -> None:
        self._capture, self._settings = capture, settings
        self._exposures = Exposures(latency_s)
        self._clock, self._gaps = StreamClock(), StampGaps()
        self._opened = now()

    def read(self, wanted_after: float) -> Shot:
        """Give the next frame, without pixels until the stream has caught up."""
        began = now()
        came = self._capture.grab()
        arrived = now()
        # When FFmpeg gives up waiting, it hands over what it has left as if that had just come.
        if not came or arrived - began >= SILENT_S:
            raise no_answer(self._settings)
        stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        waited_s = self._clock.waited_s(stamp_s, arrived)
        self._check_pace(waited_s)
        exposed_after = self._exposures.add(arrived - waited_s)
        lost = self._gaps.lost_before(stamp_s)
        if not self._clock.has_caught_up or exposed_after < wanted_after:
            return Shot(None, exposed_after, lost)
        return Shot(_retrieve(self._capture, self._settings), exposed_after, lost)

    def _check_pace(self, waited_s: float) -> None:
        never_catches_up = not self._clock.has_caught_up and now() > self._opened + CATCH_UP_S
        if waited_s > MOST_BACKLOG_S or never_catches_up:
            raise CameraLost(
                f"the pictures of {self._settings.name} do not keep pace with the clock; "
                "lower its frame rate or size, fix its frame rate, and check the network"
            )


class UnstampedStream:
    """A connection without timestamps: USB on Windows. Any frame may have waited in the driver."""

    def __init__(
        self, capture: cv2.VideoCapture, settings: CameraSettings, latency_s: float
    ) -> None:
        self._capture, self._settings = capture, settings
        self._exposures = Exposures(latency_s, buffers=DRIVER_BUFFERS)

    def read(self, wanted_after: float) -> Shot:
        """Give the next frame. DirectShow moves on only when one is retrieved, wanted or not."""
        if not self._capture.grab():
            raise no_answer(self._settings)
        pixels = _retrieve(self._capture, self._settings)
        return Shot(pixels, self._exposures.add(now()))


def _retrieve(capture: cv2.VideoCapture, settings: CameraSettings) -> Pixels:
    came, pixels = capture.retrieve()
    if not came:
        raise no_answer(settings)
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
