"""The one state machine behind both protocols. It knows no network, and any thread may call it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flawscope.station.outputs.plc.heartbeat import Heartbeat
from flawscope.station.outputs.plc.results_queue import NO_ROOM, TOO_LATE, ResultsQueue, Trigger
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.outputs.plc.signals import NOT_JUDGED, NOTHING, Report, Signals

UNHEALTHY = "the station had a fault"
STOPPED = "the station was stopping"

_MISSED = "a trigger was missed and gets no result, as it came while the station was not ready"
_NOT_TAKEN = 'the PLC writes Trigger, which does nothing unless `trigger` is "plc"'
_FOUND_HIGH = "Trigger was high at the start, and `low_first` waits for it to be written low"
_OVERRUN = "the PLC acknowledges too slowly or not at all, so results were left out"
_HANGS = "inspecting has hung for longer than `deadline`, so the PLC's heartbeat has stopped"


class Handshake:
    """Triggers go in at one end, and come out at the other as results, one each and in order."""

    def __init__(
        self,
        settings: PlcSettings,
        *,
        takes_triggers: bool,
        healthy: Callable[[], bool],
        troubled: Callable[[], bool] = lambda: False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.on_change: Callable[[], None] = lambda: None
        """Called when the signals may have changed, other than by time passing."""
        self._settings, self._takes_triggers = settings, takes_triggers
        self._healthy, self._troubled, self._clock = healthy, troubled, clock
        self._lock = threading.Condition()
        self._queue = ResultsQueue(settings.queue)
        self._untaken: deque[Trigger] = deque()
        self._heartbeat = Heartbeat(settings.deadline, clock())
        # The coils are the station's, not a connection's, so reconnecting makes no edge.
        # None is a coil that nobody has written yet.
        self._trigger: bool | None = None
        self._acknowledge: bool | None = None
        self._part_number = 0
        self._warm = self._stopped = self._a_result_was_read = False
        self._why_missed = _MISSED

    # The PLC's side

    def signals(self, *, for_client: bool = False) -> Signals:
        """Give all signals as they stand at one moment."""
        with self._lock:
            now = self._advance()
            sound, busy, report = self._is_sound(), bool(self._queue.unanswered), self._shown()
            self._a_result_was_read |= for_client and report != NOTHING
            is_behind = self._queue.has_gap(now) or self._is_jammed()
            return Signals(
                trigger=bool(self._trigger),
                acknowledge=bool(self._acknowledge),
                part_number=self._part_number,
                ready=self._warm and sound and self._queue.has_room,
                busy=busy,
                fault=not sound or is_behind or self._troubled(),
                heartbeat=self._heartbeat.count,
                missed=self._queue.missed,
                report=report,
            )

    def write(
        self,
        *,
        part_number: int | None = None,
        acknowledge: bool | None = None,
        trigger: bool | None = None,
    ) -> None:
        """Take one write. Trigger acts last, as it needs the number and the room of the others."""
        with self._changing() as now:
            if part_number is not None:
                self._part_number = part_number
            if acknowledge is not None:
                self._write_acknowledge(acknowledge)
            if trigger is not None:
                self._write_trigger(trigger, now)

    def start_job(self, part_number: int) -> Trigger | None:
        """Trigger without the coil. Gives None if that trigger is missed."""
        with self._changing() as now:
            return self._accept_or_miss(part_number, now)

    # The worker's side, which `Plc` describes

    def ready(self) -> None:
        with self._changing(by_worker=True):
            self._warm = True
            self._heartbeat.is_watched |= self._takes_triggers

    def alive(self) -> None:
        with self._lock:
            self._heartbeat.is_watched = True
            self._heartbeat.sign_of_life(self._clock())

    def next_trigger(self, timeout_s: float) -> Trigger | None:
        with self._lock:
            self._heartbeat.is_waiting = True
            try:
                self._lock.wait_for(lambda: self._untaken or self._stopped, timeout_s)
            finally:
                self._heartbeat.is_waiting = False
                if not self._heartbeat.in_hand:  # otherwise only an answer shows life
                    self._heartbeat.sign_of_life(self._clock())
            self._advance()
            if not self._untaken:
                return None
            self._heartbeat.in_hand += 1
            return self._untaken.popleft()

    def expect(self) -> Trigger:
        with self._changing(by_worker=True) as now:
            trigger = self._queue.number_next(self._part_number, now)
            self._heartbeat.in_hand += 1
            if self._stopped:
                trigger.give_up(STOPPED)
            elif self._queue.has_room:
                self._queue.add(trigger)
            else:
                trigger.give_up(NO_ROOM)
                self._miss(_OVERRUN, now)
            return trigger

    def answer(self, trigger: Trigger, report: Report, *, objection: str | None = None) -> bool:
        with self._changing(by_worker=True):
            if trigger.report is not None and not trigger.overdue:
                raise ValueError(f"trigger {trigger.number} has been answered already")
            self._heartbeat.in_hand -= 1
            if trigger.overdue:
                return False
            if report != NOT_JUDGED and not self._is_sound():
                objection = UNHEALTHY
            if objection:
                trigger.give_up(objection)
            else:
                trigger.settle(report)
            return not objection

    def stop(self) -> None:
        """Withdraw every result and raise Fault, for good."""
        with self._changing():
            self._stopped = True
            for trigger in self._queue.unanswered:
                trigger.give_up(STOPPED)
            self._queue.triggers.clear()

    def problems(self) -> list[str]:
        """Say why Fault is high, other than for the station's own health."""
        with self._lock:
            now = self._advance()
            jammed = f"the PLC has not acknowledged {self._queue.size} results; no more can wait"
            causes = {
                jammed: self._is_jammed(),
                self._why_missed: self._queue.has_gap(now),
                _HANGS: self._heartbeat.hangs,
            }
            return [text for text, holds in causes.items() if holds]

    @contextmanager
    def _changing(self, *, by_worker: bool = False) -> Iterator[float]:
        with self._lock:
            if by_worker:
                self._heartbeat.sign_of_life(self._clock())
            yield self._advance()
            self._lock.notify_all()
        self.on_change()

    def _advance(self) -> float:
        """Do what the passing of time calls for, and give the time."""
        now = self._clock()
        self._heartbeat.advance(now)
        for trigger in self._queue.unanswered:
            if now - trigger.time > self._settings.deadline:
                trigger.give_up(TOO_LATE)
        return now

    def _is_sound(self) -> bool:
        try:
            return not self._stopped and not self._heartbeat.hangs and self._healthy()
        except Exception:  # a station that cannot say how it is must not pass anything
            return False

    def _is_jammed(self) -> bool:
        return not self._queue.has_room and not self._queue.unanswered

    def _shown(self) -> Report:
        report = self._queue.first_report
        return NOTHING if report is None or self._acknowledge else report

    def _write_acknowledge(self, high: bool) -> None:
        # The first write may be a PLC repeating what it wrote before the station restarted.
        may_be_left_over = self._acknowledge is None and (
            self._settings.low_first or not self._a_result_was_read
        )
        if high and self._shown() != NOTHING and not may_be_left_over:
            self._queue.remove_first()
        self._acknowledge = high

    def _write_trigger(self, high: bool, now: float) -> None:
        if high and self._trigger is None and self._settings.low_first:
            self._miss(_FOUND_HIGH, now)
        elif high and not self._trigger:
            self._accept_or_miss(self._part_number, now)
        self._trigger = high

    def _accept_or_miss(self, part_number: int, now: float) -> Trigger | None:
        if not (self._takes_triggers and self._warm):
            self._miss(_MISSED if self._takes_triggers else _NOT_TAKEN, now)
            return None
        # A missed trigger uses up its number, so a PLC that counts its parts stays in step.
        trigger = self._queue.number_next(part_number, now)
        if not (self._is_sound() and self._queue.has_room):
            self._miss(_MISSED, now)
            return None
        self._queue.add(trigger)
        self._untaken.append(trigger)
        return trigger

    def _miss(self, why: str, now: float) -> None:
        self._why_missed = why
        self._queue.note_missed(now)
