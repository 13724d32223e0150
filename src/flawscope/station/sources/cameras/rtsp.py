"""Opens a network camera's RTSP stream."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from flawscope.station.sources.cameras.capture import StampedStream, silence_opencv
from flawscope.station.sources.cameras.connection import SILENT_S, Connection, no_answer
from flawscope.station.sources.cameras.settings import CameraSettings

LATENCY_MS = 500
"""Cautious, as a stale picture is worse than a late one. Surveillance cameras are slow."""
OPEN_TIMEOUT_S = 10
"""FFmpeg listens to a stream for up to five seconds to learn its format."""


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
        yield StampedStream(capture, settings, latency_ms / 1000)
    finally:
        capture.release()
