"""Reading a video file frame by frame."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2

from flawscope.core.errors import PictureError
from flawscope.core.frames import Frame


class Video:
    """An open video file. Iterate over it once for its frames, and close it."""

    def __init__(self, path: Path) -> None:
        self._capture = cv2.VideoCapture(str(path))
        if not self._capture.isOpened():
            raise PictureError(f"{path} is not a video that can be read")
        self.frames_per_second: float = self._capture.get(cv2.CAP_PROP_FPS)

    def __iter__(self) -> Iterator[Frame]:
        for number in count():
            was_read, bgr = self._capture.read()
            if not was_read:
                return
            yield Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), number)

    def close(self) -> None:
        """Let go of the file."""
        self._capture.release()
