"""A stream of frames, and the boards or parts that pass through it."""

from typing import NamedTuple, Protocol

from flawscope.core.arrays import Pixels
from flawscope.core.pictures import Picture


class Frame(NamedTuple):
    """One picture from a camera or a video, grey or RGB."""

    pixels: Pixels
    number: int
    """Rises by one from frame to frame. A larger step means that frames were lost."""


class Passage(NamedTuple):
    """The picture of one board or part that has passed the camera."""

    picture: Picture
    doubt: str | None = None
    """Why it must not be judged, in a sentence that says what to do."""


class Follower(Protocol):
    """Finds each board or part in one stream exactly once. It belongs to one thread."""

    @property
    def problem(self) -> str | None:
        """Why it cannot see what passes, for as long as that lasts."""

    def add(self, frame: Frame) -> list[Passage]:
        """Take in the next frame, and give whatever has now passed. This must be quick."""

    def finish(self) -> list[Passage]:
        """Give whatever is still in view, as the stream has ended or broken off."""
