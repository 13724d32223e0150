"""The triggers that wait for a result or its acknowledgement, in their order."""

from collections import deque
from dataclasses import dataclass

from flawscope.station.outputs.plc.signals import NOT_JUDGED, REGISTER_VALUES, Report

FAULT_HOLD_S = 2.0
"""Long enough for any PLC that polls to see that a trigger was missed."""

TOO_LATE = "no result came within `deadline`"
NO_ROOM = "the PLC's queue was full"


@dataclass(eq=False)
class Trigger:
    """One part's place in the order of results. Only the handshake changes it."""

    number: int
    """The result number that the PLC will read."""
    part_number: int
    """The PLC's own, as it stood at the trigger; 0 for none."""
    time: float
    """By `time.monotonic`."""
    report: Report | None = None
    """The answer, once there is one."""
    why_undelivered: str | None = None
    """Why the PLC gets outcome 4, or nothing, whatever the result is."""

    @property
    def overdue(self) -> bool:
        """Whether it is too late for a result."""
        return self.why_undelivered is not None

    def settle(self, report: Report) -> None:
        """Give it its one answer."""
        self.report = report._replace(number=self.number, part_number=self.part_number)

    def give_up(self, why: str) -> None:
        """Answer it as not judged."""
        self.why_undelivered = why
        self.settle(NOT_JUDGED)


class ResultsQueue:
    """It numbers the triggers, and remembers those that were missed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.triggers: deque[Trigger] = deque()
        self.missed = 0
        self._last_number = 0
        self._fault_until = -float("inf")
        self._last_before_gap: Trigger | None = None

    @property
    def has_room(self) -> bool:
        """Whether one more trigger fits."""
        return len(self.triggers) < self.size

    @property
    def unanswered(self) -> list[Trigger]:
        """Those that have no result yet, oldest first."""
        return [trigger for trigger in self.triggers if trigger.report is None]

    @property
    def first_report(self) -> Report | None:
        """The result whose turn it is, if it has come."""
        return self.triggers[0].report if self.triggers else None

    def number_next(self, part_number: int, now: float) -> Trigger:
        """Use up a result number. They wrap, and 0 is never one."""
        self._last_number = self._last_number % (REGISTER_VALUES - 1) + 1
        return Trigger(self._last_number, part_number, now)

    def add(self, trigger: Trigger) -> None:
        """Give a trigger the last place."""
        self.triggers.append(trigger)
        self._fault_until = -float("inf")

    def remove_first(self) -> None:
        """Forget the result that has been acknowledged."""
        if self.triggers.popleft() is self._last_before_gap:
            self._last_before_gap = None

    def note_missed(self, now: float) -> None:
        """Count a trigger that will get no result."""
        self.missed = (self.missed + 1) % REGISTER_VALUES
        self._fault_until = now + FAULT_HOLD_S
        self._last_before_gap = self.triggers[-1] if self.triggers else None

    def has_gap(self, now: float) -> bool:
        """Whether a trigger was missed just now, or results from before that still wait."""
        return now < self._fault_until or self._last_before_gap is not None
