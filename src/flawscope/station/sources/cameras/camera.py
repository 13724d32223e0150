"""What a station asks of a camera, or of whatever stands in for one."""

from typing import Literal, Protocol, Self

from flawscope.core.errors import FlawscopeError
from flawscope.core.frames import Frame
from flawscope.core.pictures import Encoded
from flawscope.station.health import Health

Trigger = Literal["plc", "camera", "continuous"]
"""What takes a picture: the PLC, the camera's own trigger input, or nothing but its frame rate."""


class CameraLost(FlawscopeError):
    """The camera cannot be reached just now."""


class Ended(FlawscopeError):
    """A recording that stands in for a camera has no more pictures."""


class Camera(Protocol):
    """Entering it never fails for a camera that is away: it is opened, and reopened, by itself."""

    @property
    def name(self) -> str:
        """What results and messages call it. It holds no password."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def health(self) -> Health:
        """Has a problem whenever it could not give a picture. It never waits, in any thread."""

    def take(self, timeout_s: float) -> Frame | Encoded:
        """Give a picture that was exposed after this call, for the trigger `plc`.

        Raises `CameraLost`, or `PictureError` if this one frame is spoilt.
        """

    def next_frame(self, timeout_s: float) -> Frame | Encoded | None:
        """Give the oldest frame not yet given, or None if none comes, for the other triggers.

        Raises as `take` does. Frames that were spoilt or found no room leave a gap in the numbers.
        """
