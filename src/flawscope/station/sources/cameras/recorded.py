"""A folder of pictures or a video in a camera's place, to commission a line without one."""

import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Self

from flawscope.core.frames import Frame
from flawscope.core.pictures import Encoded
from flawscope.io.folders import find_pictures
from flawscope.io.video import Video
from flawscope.station.health import Health
from flawscope.station.sources.cameras.camera import Ended
from flawscope.station.sources.files import read_files
from flawscope.station.sources.settings import ReplaySettings, VideoSettings

_USUAL_FRAMES_PER_SECOND = 30
"""For a video that states none."""


class _Pace:
    """Keeps to a frame rate. Unlike a camera it waits for a slow reader, so no frame is lost."""

    def __init__(self, per_second: float) -> None:
        self._period_s, self._due = 1 / per_second, 0.0

    def wait(self, timeout_s: float) -> bool:
        """Wait for the next frame's turn, and say whether it has come."""
        now = time.monotonic()
        self._due = self._due or now
        time.sleep(min(max(self._due - now, 0), timeout_s))
        if self._due - now > timeout_s:
            return False
        self._due += self._period_s
        return True


class Replay:
    """A `Camera`. For the PLC's triggers it starts again after the last file."""

    def __init__(self, settings: ReplaySettings) -> None:
        self.name = settings.replay.name
        files = find_pictures([settings.replay])
        self._files: Iterator[Path] = cycle(files) if settings.trigger == "plc" else iter(files)
        self._pace = _Pace(settings.frame_rate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def health(self) -> Health:
        return Health()

    def take(self, timeout_s: float) -> Encoded:
        if (path := next(self._files, None)) is None:
            raise Ended(f"the pictures in {self.name} have all been replayed")
        [file] = read_files([str(path)])
        return file

    def next_frame(self, timeout_s: float) -> Encoded | None:
        return self.take(timeout_s) if self._pace.wait(timeout_s) else None


class Playback:
    """A `Camera` that plays a video."""

    def __init__(self, settings: VideoSettings) -> None:
        self.name, self._settings = settings.video.name, settings
        self._video = Video(settings.video)
        self._frames = self._play()
        self._pace = _Pace(self._video.frames_per_second or _USUAL_FRAMES_PER_SECOND)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._video.close()

    def health(self) -> Health:
        return Health()

    def take(self, timeout_s: float) -> Frame:
        if (frame := next(self._frames, None)) is None:
            raise Ended(f"the video {self.name} has ended")
        return frame

    def next_frame(self, timeout_s: float) -> Frame | None:
        return self.take(timeout_s) if self._pace.wait(timeout_s) else None

    def _play(self) -> Iterator[Frame]:
        first_number = 0
        while True:
            for pixels, number in self._video:
                yield Frame(pixels, first_number + number)
            if not self._settings.loop:
                return
            first_number += number + 1
            self._video.close()
            self._video = Video(self._settings.video)
