"""Where a station's pictures come from. Each field is a key of a station file's `[source]`."""

from dataclasses import dataclass
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.station.sources.cameras.camera import Trigger
from flawscope.station.sources.cameras.settings import CameraSettings

LONGEST_BOARD_WAIT_S = 25
_MOST_FRAMES_PER_SECOND = 10_000


@dataclass(frozen=True)
class FolderSettings:
    """The folder that a camera writes to."""

    folder: Path
    board_wait: float = 3
    """The longest pause, in seconds, between the pictures of one board."""
    trigger: Trigger = "camera"

    def __post_init__(self) -> None:
        if not 0 <= self.board_wait <= LONGEST_BOARD_WAIT_S:
            raise FlawscopeError(f"`board_wait` must be from 0 to {LONGEST_BOARD_WAIT_S} seconds")
        if self.trigger == "plc":
            raise FlawscopeError(
                'nothing ties a watched file to a trigger, so `trigger` cannot be "plc". '
                "Leave it out, and the PLC gets a result for each new picture; or use `replay`"
            )


@dataclass(frozen=True)
class VideoSettings:
    """A video file, played at its own speed."""

    video: Path
    trigger: Trigger = "continuous"
    loop: bool = False
    """Whether it starts again at its end."""


@dataclass(frozen=True)
class ReplaySettings:
    """A folder whose pictures stand in for a camera's, in the order of their names."""

    replay: Path
    trigger: Trigger = "camera"
    frame_rate: float = 10
    """Pictures a second, unless the PLC triggers."""

    def __post_init__(self) -> None:
        if not 0 < self.frame_rate <= _MOST_FRAMES_PER_SECOND:
            raise FlawscopeError(
                f"`frame_rate` must be above 0 and at most {_MOST_FRAMES_PER_SECOND}"
            )


SourceSettings = CameraSettings | FolderSettings | VideoSettings | ReplaySettings
