"""Opens a network camera's RTSP stream."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from flawscope.station.sources.cameras.capture import StampedStream, silence_opencv
from flawscope.station.sources.cameras.connection import SILENT_S, Connection, Shot, no_answer, now
from flawscope.station.sources.cameras.settings import CameraSettings

LATENCY_MS = 500
"""Cautious, as a stale picture is worse than a late one. Surveillance cameras are slow."""
OPEN_TIMEOUT_S = 10
"""FFmpeg listens to a stream for up to five seconds to learn its format."""
KEY_FRAME_WAIT_S = 5.0
"""Some encoders send no key frames, and renew the picture bit by bit within about this time."""

_KEY_FRAME = ord("I")
_SMEARED = "lost frames, which spoils those up to its next key frame; check the network"


@contextmanager
def connect_rtsp(settings: CameraSettings) -> Iterator[Connection]:
    """Open the stream over TCP. Over UDP, lost packets would smear frames unnoticed."""
    silence_opencv()
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(OPEN_TIMEOUT_S * 1000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(SILENT_S * 1000)),
        *(cv2.CAP_PROP_N_THREADS, 1),  # Each further thread would hold back one frame.
    ]
    capture = cv2.VideoCapture(settings.camera, cv2.CAP_FFMPEG, options)
    try:
        if not capture.isOpened():
            raise no_answer(settings)
        latency_ms = LATENCY_MS if settings.latency_ms is None else settings.latency_ms
        yield WholeFrames(StampedStream(capture, settings, latency_ms / 1000), capture)
    finally:
        capture.release()


class WholeFrames:
    """Holds back what a decoder has filled in with grey or with older frames, without a word.

    That is all from the start, or from a gap, to the next key frame. The last frame before a gap
    or the end may be cut short too, so each is given only once the next has come.
    """

    def __init__(self, stream: StampedStream, capture: cv2.VideoCapture) -> None:
        self._stream, self._capture = stream, capture
        self._held: Shot | None = None
        self._broken_at: float | None = now()
        self._has_been_whole = False

    def read(self, wanted_after: float) -> Shot | None:
        """Give the frame before the newest."""
        shot, self._held = self._held, self._stream.read(wanted_after)
        if self._held.lost_before:
            self._broken_at = now()
        if shot is not None and self._broken_at is not None:
            shot = shot._replace(pixels=None, spoilt=_SMEARED if self._has_been_whole else None)
        elif shot is not None and shot.pixels is not None:
            self._has_been_whole = True
        if self._broken_at is not None and self._has_mended(self._broken_at):
            self._broken_at = None
        return shot

    def _has_mended(self, broken_at: float) -> bool:
        is_key_frame = self._capture.get(cv2.CAP_PROP_FRAME_TYPE) == _KEY_FRAME
        return is_key_frame or now() > broken_at + KEY_FRAME_WAIT_S
