"""A count that rises each second for as long as the station's worker shows signs of life."""

from flawscope.station.outputs.plc.signals import REGISTER_VALUES

LEAST_PATIENCE_S = 3.0
"""However short the deadline is, one slow picture is not yet a hang."""


class Heartbeat:
    """A worker hangs if it owes a sign of life, and has given none for longer than the deadline."""

    def __init__(self, deadline_s: float, now: float) -> None:
        self.count = 0
        self.hangs = False
        self.is_watched = False
        """Whether the worker gives signs even while it has nothing to inspect."""
        self.is_waiting = False
        """Whether the worker waits for a trigger, which is a sign while it has none in hand."""
        self.in_hand = 0
        """How many triggers the worker has taken and not answered."""
        self._patience_s = max(deadline_s, LEAST_PATIENCE_S)
        self._last_sign, self._second = now, int(now)

    def sign_of_life(self, now: float) -> None:
        """Note that the worker is running."""
        self._last_sign = now

    def advance(self, now: float) -> None:
        """Bring `hangs` and `count` up to date."""
        owes_a_sign = self.in_hand > 0 or (self.is_watched and not self.is_waiting)
        self.hangs = owes_a_sign and now - self._last_sign > self._patience_s
        if int(now) != self._second and not self.hangs:
            self._second, self.count = int(now), (self.count + 1) % REGISTER_VALUES
