"""The PLC handshake and its settings, with no network and a clock that the tests move."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from made_results import face
from pydantic import TypeAdapter

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Failure, PartResult, Piece
from flawscope.station.outputs.plc.handshake import Handshake
from flawscope.station.outputs.plc.results_queue import FAULT_HOLD_S, ResultsQueue
from flawscope.station.outputs.plc.settings import PASSWORD_VARIABLE, PlcSettings
from flawscope.station.outputs.plc.signals import (
    MOST_PIECES,
    NOT_JUDGED,
    NOTHING,
    Report,
    Untellable,
    report_of,
)

PASS, FAIL = Report(outcome=1, passed=True), Report(outcome=3)
DEADLINE, QUEUE = 5, 3


class Line:
    """A handshake with its clock and health in the test's hands."""

    def __init__(self, takes_triggers=True, warm=True, **keys):
        self.now, self.healthy = 100.0, True
        self.handshake = Handshake(
            PlcSettings(modbus=0, deadline=DEADLINE, queue=QUEUE, **keys),
            takes_triggers=takes_triggers,
            healthy=lambda: self.healthy,
            clock=lambda: self.now,
        )
        if warm:
            self.handshake.ready()

    def __getattr__(self, name):
        return getattr(self.handshake, name)

    def read(self):
        return self.handshake.signals(for_client=True)

    def trigger(self):
        self.write(trigger=True)
        self.write(trigger=False)
        return self.next_trigger(0)

    def take(self):
        report = self.read().report
        self.write(acknowledge=True)
        self.write(acknowledge=False)
        return report


class RandomLine(RuleBasedStateMachine):
    """A PLC and a worker that do anything, against a list of what the PLC is owed."""

    @initialize(takes_triggers=st.booleans())
    def start(self, takes_triggers):
        self.line, self.takes_triggers = Line(takes_triggers), takes_triggers
        self.trigger = self.acknowledge = False
        self.part_number = self.count = self.missed = 0
        self.owed = {}
        """By result number: its part number, its time, and the answer that came in time."""
        self.in_hand = []
        self.shown = NOTHING

    def owe(self, accepted):
        self.count += 1
        if accepted:
            self.owed[self.count] = self.part_number, self.line.now, None
        else:
            self.missed += 1
            assert self.line.read().fault

    @rule(
        trigger=st.none() | st.booleans(),
        acknowledge=st.none() | st.booleans(),
        part_number=st.none() | st.integers(0, 9),
    )
    def write(self, trigger=None, acknowledge=None, part_number=None):
        before = self.line.read()
        hangs = any("hung" in problem for problem in self.line.problems())
        self.line.write(trigger=trigger, acknowledge=acknowledge, part_number=part_number)
        if part_number is not None:
            self.part_number = part_number
        if acknowledge and not self.acknowledge and before.valid:
            del self.owed[before.report.number]
            self.shown = NOTHING
        if trigger and not self.trigger and self.takes_triggers:
            self.owe(self.line.healthy and not hangs and len(self.owed) < QUEUE)
        elif trigger and not self.trigger:
            self.missed += 1
        self.trigger = self.trigger if trigger is None else trigger
        self.acknowledge = self.acknowledge if acknowledge is None else acknowledge

    @rule()
    def pulse_acknowledge(self):
        self.write(acknowledge=True)
        self.write(acknowledge=False)

    @rule()
    def a_part_comes(self):
        if self.takes_triggers:
            self.write(trigger=False)
            self.write(trigger=True)
            self.in_hand += filter(None, [self.line.next_trigger(0)])
        else:
            self.in_hand.append(self.line.expect())
            self.owe(len(self.owed) < QUEUE)

    @precondition(lambda self: self.in_hand)
    @rule(
        place=st.integers(0, 2),
        report=st.sampled_from([PASS, FAIL, NOT_JUDGED]),
        healthy=st.booleans(),
    )
    def answer(self, place, report, healthy=True):
        was_healthy, self.line.healthy = self.line.healthy, healthy
        trigger = self.in_hand.pop(place % len(self.in_hand))
        in_time = trigger.number in self.owed and self.line.now - trigger.time <= DEADLINE
        counts = in_time and (self.line.healthy or report == NOT_JUDGED)
        assert self.line.answer(trigger, report) == counts
        self.line.healthy = was_healthy
        if in_time:
            self.owed[trigger.number] = (
                *self.owed[trigger.number][:2],
                report if counts else NOT_JUDGED,
            )

    @rule(seconds=st.sampled_from([0.25, 1, DEADLINE + 1]))
    def wait(self, seconds):
        self.line.now += seconds

    @rule(healthy=st.sampled_from([True, True, False]))
    def change_health(self, healthy):
        self.line.healthy = healthy

    @invariant()
    def shows_the_oldest_result_that_is_owed_and_nothing_else(self):
        expected = NOTHING
        if self.owed and not self.acknowledge:
            number = min(self.owed)
            part_number, time, answer = self.owed[number]
            if answer or self.line.now - time > DEADLINE:
                expected = (answer or NOT_JUDGED)._replace(number=number, part_number=part_number)
        assert self.line.read().report == expected

    @invariant()
    def a_result_stays_until_it_is_acknowledged(self):
        report = self.line.read().report
        assert self.shown in (NOTHING, report)
        self.shown = report

    @invariant()
    def the_lamps_tell_the_truth(self):
        signals = self.line.read()
        assert signals.missed == self.missed
        assert signals.busy == any(
            answer is None and self.line.now - time <= DEADLINE
            for _, time, answer in self.owed.values()
        )
        assert not signals.ready or (self.line.healthy and len(self.owed) < QUEUE)
        assert signals.fault == (not self.line.healthy or bool(self.line.problems()))

    def teardown(self):
        """Whatever has happened, a PLC and a worker that behave again bring it all back."""
        if not hasattr(self, "line"):
            return
        self.line.healthy = True
        self.in_hand += iter(lambda: self.line.next_trigger(0), None)
        while self.in_hand:
            self.answer(0, FAIL)
        self.line.write(trigger=False, acknowledge=False)
        assert [self.line.take().number for _ in self.owed] == sorted(self.owed)
        self.line.now += FAULT_HOLD_S
        signals = self.line.read()
        assert signals.ready and not (signals.fault or signals.valid or signals.busy)


TestRandomLine = RandomLine.TestCase
TestRandomLine.settings = settings(max_examples=120, stateful_step_count=40)


def test_a_trigger_held_high_through_the_start_gives_no_result():
    line = Line(warm=False)
    assert not (line.read().ready or line.read().fault)
    line.write(trigger=True)
    assert line.read().fault
    line.ready()
    line.write(trigger=True)
    assert line.next_trigger(0) is None
    line.write(trigger=False)
    assert line.trigger().number == 1
    assert not line.read().fault


@pytest.mark.parametrize("low_first", [False, True])
def test_a_first_write_of_one_is_an_edge_unless_low_is_asked_for_first(low_first):
    line = Line(low_first=low_first)
    assert (line.trigger() is None) == low_first == line.read().fault
    assert line.trigger()


@pytest.mark.parametrize(
    ("was_read", "low_first", "next_shown"), [(True, False, 2), (False, False, 1), (True, True, 1)]
)
def test_an_acknowledge_left_over_from_before_loses_no_result(was_read, low_first, next_shown):
    line = Line(takes_triggers=False, low_first=low_first)
    for _ in range(2):
        line.answer(line.expect(), FAIL)
    line.signals(for_client=was_read)
    line.write(acknowledge=True)
    assert not line.read().valid
    line.write(acknowledge=False)
    assert line.read().report.number == next_shown


def test_after_an_overrun_fault_stays_until_the_older_results_have_gone():
    line = Line(takes_triggers=False)
    delivered = [line.answer(line.expect(), PASS) for _ in range(QUEUE + 2)]
    assert delivered == [True] * QUEUE + [False] * 2
    line.now += 10 * FAULT_HOLD_S
    assert line.take().number == 1
    line.answer(line.expect(), PASS)
    faults_and_numbers = [(line.read().fault, line.take().number) for _ in range(3)]
    assert faults_and_numbers == [(True, 2), (True, 3), (False, 6)]


def test_the_heartbeat_stops_while_the_worker_hangs():
    line, beats = Line(), []
    trigger = line.trigger()
    for _ in range(DEADLINE + 3):
        line.now += 1
        beats.append(line.read().heartbeat)
    assert beats == [1, 2, 3, 4, 5, 5, 5, 5]
    assert line.read().fault and not line.read().ready and trigger.overdue
    assert not line.answer(trigger, PASS)
    assert line.read().heartbeat == 6 and line.read().ready
    assert (line.read().report.outcome, line.read().report.passed) == (4, False)


def test_an_empty_belt_is_no_hang_unless_the_worker_has_promised_signs_of_life():
    line = Line(takes_triggers=False)
    line.now += 100
    assert line.read().ready
    line.alive()
    line.now += DEADLINE + 1
    assert line.read().fault
    line.alive()
    assert line.read().ready


def test_health_that_cannot_be_told_is_a_fault():
    line = Line()
    trigger = line.trigger()
    del line.healthy
    assert not line.answer(trigger, PASS)
    assert line.read().fault and line.read().report.outcome == 4


def test_a_result_cannot_be_changed_by_answering_again():
    line = Line()
    trigger = line.trigger()
    line.answer(trigger, FAIL)
    with pytest.raises(ValueError, match="answered already"):
        line.answer(trigger, PASS)


def test_stopping_withdraws_a_pass_and_takes_no_other():
    line = Line()
    first, second = line.trigger(), line.trigger()
    line.answer(first, PASS)
    line.stop()
    assert not line.answer(second, PASS)
    assert line.read().report == NOTHING and line.read().fault
    assert line.next_trigger(60) is None


def test_result_numbers_wrap_past_zero():
    queue = ResultsQueue(2)
    numbers = [queue.number_next(0, 0).number for _ in range(65537)]
    assert numbers[-4:] == [65534, 65535, 1, 2]


def part(outcome):
    return PartResult(image="a", outcome=outcome, verdict=None, score=0.5, label="good")


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (part("pass"), (1, True, 0)),
        (part("review"), (2, False, 0)),
        (part("fail"), (3, False, 0)),
        (part("found"), (6, False, 0)),
        (None, (4, False, 0)),
        (Failure(image="a", error="unreadable"), (4, False, 0)),
        (face(), (6, False, 0)),
        (replace(face(), outcome="review"), (2, False, 0)),
        (replace(face(), outcome="graded", grade="B"), (5, True, 2)),
        (replace(face(), outcome="graded", grade="reject"), (5, False, 3)),
    ],
)
def test_outcome_pass_and_grade(result, expected):
    for grades in (["A", "B"], ["A", "B", "reject"]):
        report = report_of(result, grades, [])
        assert (report.outcome, report.passed, report.grade) == expected


@pytest.mark.parametrize(
    "board",
    [
        replace(face(), outcome="graded", grade="C"),
        face(pieces=[Piece("unknown", 0, 10, 1)]),
        face(pieces=[Piece("slat", 0, 10, 1)] * (MOST_PIECES + 1)),
    ],
)
def test_a_result_is_never_told_in_part(board):
    with pytest.raises(Untellable):
        report_of(board, ["A"], ["slat"])


@pytest.mark.parametrize(
    ("given", "address"),
    [(5020, "127.0.0.1:5020"), ("0", "127.0.0.1:0"), (":5020", "127.0.0.1:5020"),
     ("localhost", "127.0.0.1:502"), ("[::1]:5020", "[::1]:5020")],
)  # fmt: skip
def test_short_addresses_are_on_loopback(given, address):
    checked = TypeAdapter(PlcSettings).validate_python({"modbus": given})
    assert str(checked.modbus_address) == address


SECURED = {"certificate": Path("a.der"), "private_key": Path("a.pem"), "user": "plc"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "needs `modbus`"),
        ({"modbus": "127.0.0.1:70000"}, "`modbus` takes"),
        ({"modbus": -1}, "`modbus` takes"),
        ({"modbus": ""}, "`modbus` takes"),
        ({"modbus": "tcp://127.0.0.1:502"}, "`modbus` takes"),
        ({"opcua": "opc.tcp://plc:secret@127.0.0.1:4840"}, "`opcua` takes"),
        ({"modbus": "0.0.0.0:5020"}, "needs `allow`"),
        ({"opcua": "opc.tcp://line-pc:4840", "password": "secret", **SECURED}, "needs `allow`"),
        ({"modbus": 0, "allow": ("10.0.0.5/24",)}, "`allow` takes"),
        ({"opcua": "opc.tcp://0.0.0.0:4840", "allow": ("10.0.0.5",)}, "`certificate`.*`user`"),
        ({"opcua": 0, "user": "plc", "password": "secret"}, "needs `certificate`"),
        ({"opcua": 0, **SECURED}, f"needs `password` or {PASSWORD_VARIABLE}"),
        ({"modbus": 0, "user": "plc"}, "only with `opcua`"),
        ({"modbus": 0, "deadline": float("nan")}, "`deadline` must"),
        ({"modbus": 0, "queue": 1}, "`queue` must"),
    ],
)
def test_wrong_settings_name_the_key_and_never_the_password(keys, message, monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    with pytest.raises(FlawscopeError, match=message) as refused:
        PlcSettings(**keys)
    assert "secret" not in str(refused.value)


def test_the_password_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "secret")
    assert PlcSettings(opcua=0, **SECURED).login_password == "secret"
    assert "secret" not in repr(PlcSettings(opcua=0, password="secret", **SECURED))
