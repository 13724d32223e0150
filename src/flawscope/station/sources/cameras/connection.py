"""What each kind of camera provides while it is open. Keeping it open is not its job."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from flawscope.core.arrays import Pixels
from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.settings import CameraSettings, Kind

SILENT_S = 3.0
"""A camera that owes a frame for this long is lost. It allows for one frame a second."""

EVERY_FRAME = -math.inf
NO_FRAME = math.inf

now = time.perf_counter
"""The clock of all times here. On Windows, `time.monotonic` moves in steps of 16 ms."""

_WHAT_TO_CHECK: dict[Kind, str] = {
    "usb": "its cable, that no other program uses it, and its number in flawscope cameras",
    "rtsp": "its power and cable, and the address, path, user and password in `camera`",
    "genicam": "its power and cable, that no other program uses it, "
    "and its serial number in flawscope cameras",
}


class Found(NamedTuple):
    """A connected camera, and the keys that choose it."""

    camera: str
    description: str
    cti: Path | None = None


class Shot(NamedTuple):
    """One frame that the camera sent."""

    pixels: Pixels | None
    """None if it is spoilt or was not wanted."""
    exposed_after: float
    """Its exposure cannot have begun before this time."""
    lost_before: int = 0
    """How many frames are missing between the last one and this."""
    spoilt: str | None = None
    """Why it cannot be used, in words that follow the camera's name."""


class Connection(Protocol):
    """An open camera with its settings applied. It belongs to one thread."""

    def read(self, wanted_after: float) -> Shot | None:
        """Give the next frame, or None for now. Raises `CameraLost`.

        Only a frame exposed after `wanted_after` needs pixels. A camera that waits for a
        software trigger is sent one if it has had none since that time.
        """


Connect = Callable[[CameraSettings], AbstractContextManager[Connection]]
"""Opens a camera, or raises a `FlawscopeError` that says why not."""


def no_answer(settings: CameraSettings) -> CameraLost:
    """One text for a camera that stops, hangs or cannot be opened, so that it is told once."""
    return CameraLost(f"{settings.name} gives no pictures; check {_WHAT_TO_CHECK[settings.kind]}")
