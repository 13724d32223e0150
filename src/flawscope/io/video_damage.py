"""Noticing which frames of a video are damaged.

FFmpeg paints over what it cannot decode, perhaps over a knot, and OpenCV passes that on as a good
frame. The only sign is a line on the standard error stream, which belongs to the whole process. So
this file, run as a program, decodes the video a second time, and its output is read.
"""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import cv2

_OPENED, _DECODED = b"opened\n", b"decoded\n"
_FROM_FFMPEG = re.compile(rb"\[.+ @ (0x)?[0-9a-fA-F]+\] ")
_HARMLESS = re.compile(rb"unable to decode APP fields|deprecated pixel format")
"""Many webcams' sound frames draw these."""


class DamageWatch:
    """Says for one frame after another whether FFmpeg complained of it."""

    def __init__(self, path: Path) -> None:
        # These settings would silence FFmpeg, or send its words another way.
        quieting = ("OPENCV_FFMPEG_LOGLEVEL", "OPENCV_FFMPEG_DEBUG")
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name not in quieting},
        )
        self._is_open = False

    def next_is_damaged(self) -> bool:
        """Wait for the verdict on the next frame, or on the end. No verdict counts as damage."""
        if not self._is_open:
            self._is_open = True
            self._complains_before(_OPENED)  # of frames that it tried, and will decode again
        return self._complains_before(_DECODED)

    def close(self) -> None:
        """End the program."""
        with self._process:
            self._process.kill()

    def _complains_before(self, mark: bytes) -> bool:
        assert self._process.stderr
        complains = False
        for line in self._process.stderr:
            if line.rstrip().endswith(mark.rstrip()) and not _FROM_FFMPEG.match(line):
                return complains
            complains |= bool(_FROM_FFMPEG.match(line) and not _HARMLESS.search(line))
        return True


def _decode(path: str) -> None:
    """On one thread, so that each complaint comes before the mark of its frame."""
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    _write_mark(_OPENED)
    while capture.grab():
        _write_mark(_DECODED)
    _write_mark(_DECODED)


def _write_mark(mark: bytes) -> None:
    if sys.platform == "win32":
        # FFmpeg's C library there holds back what goes to a pipe, until after the last frame.
        ctypes.cdll.msvcrt.fflush(None)
    os.write(2, mark)


if __name__ == "__main__":
    _decode(sys.argv[1])
