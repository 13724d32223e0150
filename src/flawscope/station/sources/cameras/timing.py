"""When the frames of a free-running camera were exposed, and which are missing."""

import math
import statistics
from collections import deque

FRAMES_UNDER_WAY = 2
"""While one frame is read out and sent, the next is already being exposed."""
CLOCK_DRIFT = 200e-6
"""How much slower than the PC's a camera's clock may run: twice the error of a cheap crystal."""
SETTLE_S = 0.5
"""How long a new stream is watched to see that the frames stored up meanwhile are through."""
CATCHING_UP = 0.05
"""A stream that gains more than this share on the clock is still giving stored frames."""

_STEPS_KEPT = 30
_FEWEST_STEPS = 4
_LAST_16_BIT_ID = 0xFFFF


class Exposures:
    """Gives for each frame a time before which its exposure cannot have begun."""

    def __init__(self, latency_s: float, *, buffers: int = 0) -> None:
        """`buffers` is how many frames may wait in a driver without our knowing."""
        self._latency_s = latency_s
        count = FRAMES_UNDER_WAY + buffers
        self._arrivals = deque([-math.inf] * count, maxlen=count)

    def add(self, arrived: float) -> float:
        """Take in when the next frame came, or an earlier time if that is not known."""
        earliest = self._arrivals[0] - self._latency_s
        self._arrivals.append(arrived)
        return earliest


class StreamClock:
    """Holds a stream's timestamps against the PC's clock, to see how long each frame has waited.

    The quickest frame so far is taken not to have waited. The delay that even it had is the
    camera's latency, which cannot be seen from here.
    """

    def __init__(self) -> None:
        self.has_caught_up = False
        """Until then, the waits that are given may be too short."""
        self._offset = math.inf
        self._last_arrived = 0.0
        self._steady_offset = math.inf
        self._steady_since = 0.0

    def waited_s(self, stamp_s: float, arrived: float) -> float:
        """Take in the next frame, and say how much longer than the quickest it took to come."""
        drift = CLOCK_DRIFT * (arrived - self._last_arrived)
        self._offset = min(self._offset + drift, arrived - stamp_s)
        self._last_arrived = arrived
        if self._offset < self._steady_offset - CATCHING_UP * SETTLE_S:
            self._steady_offset, self._steady_since = self._offset, arrived
        if arrived - self._steady_since >= SETTLE_S:
            self.has_caught_up = True
        return arrived - stamp_s - self._offset


class StampGaps:
    """Counts missing frames by timestamps. The more uneven those are, the longer a gap must be."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._steps: deque[float] = deque(maxlen=_STEPS_KEPT)

    def lost_before(self, stamp_s: float) -> int:
        """Take in the next frame's timestamp."""
        last, self._last = self._last, stamp_s
        if last is None or stamp_s <= last:
            return 0
        step = stamp_s - last
        self._steps.append(step)
        if len(self._steps) < _FEWEST_STEPS:
            return 0
        short, usual, long = statistics.quantiles(self._steps, n=4, method="inclusive")
        if step <= usual + max(usual / 2, 2 * (long - short)):
            return 0
        return round(step / usual) - 1


def lost_between(last_id: int | None, frame_id: int | None) -> int:
    """Count missing frames by a camera's own numbers. GigE Vision's go from 65535 back to 1."""
    if last_id is None or frame_id is None or frame_id == last_id:
        return 0
    if frame_id > last_id:
        return frame_id - last_id - 1
    if _LAST_16_BIT_ID // 2 < last_id <= _LAST_16_BIT_ID:
        return max(_LAST_16_BIT_ID - last_id + frame_id - 1, 0)
    return 1  # The camera began anew, so an unknown number are missing.
