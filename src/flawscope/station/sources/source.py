"""What every source of pictures does for a line."""

import threading
from typing import Protocol

from flawscope.station.health import Health


class Source(Protocol):
    """It gets pictures, has them inspected, and hands the results to the dispatcher."""

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, or until the pictures have run out for good."""

    def health(self) -> Health:
        """Say what keeps pictures from coming. Any thread may ask, and it never waits."""
