"""Reading a video file frame by frame, without passing off broken frames as good."""

import os
import statistics
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2

from flawscope.core.errors import PictureError
from flawscope.core.frames import Follower, Frame, Passage
from flawscope.core.threads import threads
from flawscope.io.video_damage import DamageWatch

_WHOLE_FRAME = ord("I")
"""The type of a frame that is decoded without those before it."""
_DECODED_AHEAD = 6
"""A frame may be decoded, and complained of, so many frames before its turn."""
_STEADY_STEPS, _STEADY_SHARE = 5, 0.25
"""Times show lost frames only after so many steps that were equal within this share."""
_LOST_FRAME_STEPS = 1.75
_COUNT_THEIR_FRAMES = (".avi", ".mp4", ".m4v", ".mov")
"""Other files state only a length, which may be that of their sound."""
_SLACK_S = 0.5
"""An editor that trims a file may leave frames in it that are counted, but never shown."""


class Video:
    """An open video file. Iterate over it once for its frames, upright and in RGB, and close it.

    Frames that are missing or damaged leave a gap in the frames' numbers. If the file is damaged
    or cut off, iterating raises `PictureError` after the last good frame. Errors call it `name`.
    """

    def __init__(self, path: Path, name: str | None = None) -> None:
        self._name = name or str(path)
        # As an absolute path, no name can be taken for a URL or one of FFmpeg's protocols.
        self._path = path.absolute()
        self._check_file()
        settings = [cv2.CAP_PROP_N_THREADS, threads()]
        self._capture = cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG, settings)
        if not self._capture.isOpened():
            raise PictureError(
                f"{self._name} cannot be read as a video: it is cut off, damaged, still being "
                "recorded, or of an unknown kind"
            )
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.frames_per_second: float = self._capture.get(cv2.CAP_PROP_FPS)
        self._watch: DamageWatch | None = None

    def __iter__(self) -> Iterator[Frame]:
        self._watch = DamageWatch(self._path)
        clock, is_spoiled, last_complaint = _Clock(), False, 0
        damaged_at: float | None = None
        while self._capture.grab():
            number = clock.number_at(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            if self._watch.next_is_damaged():
                is_spoiled, last_complaint = True, clock.frames
            elif is_spoiled and clock.frames > last_complaint + _DECODED_AHEAD:
                # Later frames are built on a damaged one, until a whole frame comes.
                is_spoiled = self._capture.get(cv2.CAP_PROP_FRAME_TYPE) != _WHOLE_FRAME
            was_read, bgr = (False, None) if is_spoiled else self._capture.retrieve()
            if was_read:
                yield Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), number)
            elif damaged_at is None:
                damaged_at = clock.seconds
        self._check_end(clock, damaged_at, ends_badly=self._watch.next_is_damaged())

    def close(self) -> None:
        """Let go of the file."""
        self._capture.release()
        if self._watch:
            self._watch.close()
            self._watch = None

    def _check_file(self) -> None:
        try:
            with self._path.open("rb") as file:
                is_empty = not file.read(1)
            os.fspath(self._path).encode()
        except OSError as error:
            raise PictureError(f"{self._name} cannot be opened: {error.strerror}") from error
        except UnicodeEncodeError as error:  # which would crash OpenCV
            raise PictureError(f"{self._name} has a path that is not UTF-8; rename it") from error
        if is_empty:
            raise PictureError(f"{self._name} is empty")

    def _check_end(self, clock: _Clock, damaged_at: float | None, *, ends_badly: bool) -> None:
        if not clock.frames:
            raise PictureError(f"{self._name} holds no frame that can be read")
        if ends_badly or self._falls_short(clock):
            raise PictureError(
                f"{self._name} breaks off after {clock.seconds:.1f} s, and what passed after that "
                "was not seen; copy or record it again"
            )
        if damaged_at is not None:
            raise PictureError(
                f"{self._name} is damaged, first at {damaged_at:.1f} s, and what passed in the "
                "damaged frames was not seen; copy or record it again"
            )

    def _falls_short(self, clock: _Clock) -> bool:
        stated = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        if self._path.suffix.lower() not in _COUNT_THEIR_FRAMES or clock.frames >= stated:
            return False
        return (clock.seconds + _SLACK_S) * self.frames_per_second < stated


class _Clock:
    """Numbers frames by their times. A phone's frame rate varies, and then times tell nothing."""

    def __init__(self) -> None:
        self.frames = 0
        self.seconds = 0.0
        self._lost = 0
        self._steps: deque[float] = deque(maxlen=_STEADY_STEPS)

    def number_at(self, seconds: float) -> int:
        if self.frames:
            step = seconds - self.seconds
            usual = self._steady_step()
            if usual and step > _LOST_FRAME_STEPS * usual:
                self._lost += round(step / usual) - 1
            self._steps.append(step)
        self.frames, self.seconds = self.frames + 1, seconds
        return self.frames - 1 + self._lost

    def _steady_step(self) -> float | None:
        if len(self._steps) < _STEADY_STEPS:
            return None
        usual = statistics.median(self._steps)
        is_steady = usual > 0 and max(self._steps) - min(self._steps) <= _STEADY_SHARE * usual
        return usual if is_steady else None


def passages_in(path: Path, follower: Follower, *, name: str) -> Iterator[Passage]:
    """Give all that passes in a video. A `PictureError` comes after all that passed before it."""
    try:
        with closing(Video(path, name)) as video:
            for frame in video:
                yield from follower.add(frame)
    except PictureError:
        yield from follower.finish()
        raise
    yield from follower.finish()
