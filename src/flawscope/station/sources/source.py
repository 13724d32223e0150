"""What every source of pictures does for a line."""

import threading
import time
from typing import Protocol

from flawscope.station.health import Health

LOOK_UP_S = 0.1
"""The longest that a source waits for a picture before it looks whether it is to stop."""


class Source(Protocol):
    """It gets pictures, has them inspected, and hands the results to the dispatcher."""

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, or until the pictures have run out for good."""

    def health(self) -> Health:
        """Say what keeps pictures from coming. Any thread may ask, and it never waits."""


def name_for_now(number: int) -> str:
    """Name what has no file by the date, the local time and a count."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{number}"
