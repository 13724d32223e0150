"""Sending the log's outbox, the status and the heartbeat to an MQTT broker, in the background."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from flawscope.core.errors import require_extra
from flawscope.station.errors import Unavailable
from flawscope.station.health import Health
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Message
from flawscope.station.outputs.mqtt.address import parse_address
from flawscope.station.outputs.mqtt.connecting import NoSession, OutOfReach
from flawscope.station.outputs.mqtt.courier import Courier
from flawscope.station.outputs.mqtt.heartbeat import Heartbeat
from flawscope.station.outputs.mqtt.outbox import Outbox
from flawscope.station.outputs.mqtt.session import TAKEN, Packet, Session, Terms

FULL_OUTBOX = 100_000
RECONNECT_S = (1.0, 5.0)
RETRY_S = (2.0, 30.0)
"""The first and the longest pause before refused messages are tried again."""

_IDLE_S = 0.25
_FAREWELL_S = 3.0


def require_mqtt() -> None:
    """Say how to install the client, if it is missing."""
    require_extra("mqtt", "Sending to MQTT", "paho")


class Publisher:
    """A message leaves the outbox only once the broker has taken it."""

    def __init__(self, url: str, log: Log, sender: str, health: Callable[[], Health]) -> None:
        require_mqtt()
        self.had_problems = False
        """As of the last look at its health, for whoever cannot wait for one."""
        address = parse_address(url)
        self._log, self._sender, self._prefix = log, sender, address.topic
        self._offline = Packet(f"{self._prefix}/status/{sender}", "offline", retain=True)
        self._courier, self._outbox = Courier(address, self._offline), Outbox(log, sender)
        topic = f"{self._prefix}/heartbeat/{sender}"
        self._heartbeat = Heartbeat(self._courier, topic, health, self.waiting)
        self._no_session: Exception | None = None
        self._online_in: Session | None = None
        self._status_answer = TAKEN
        self._waiting, self._full = 0, False
        self._retry_at, self._retry_pause = 0.0, RETRY_S[0]
        self._work, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def start(self) -> None:
        """Begin sending, first what an earlier run left."""
        self._thread.start()

    def wake(self) -> None:
        """Say that the outbox has something new."""
        self._work.set()

    def stop(self) -> None:
        """Send what can be sent in a moment, and go offline."""
        self._stopping.set()
        self.wake()
        self._thread.join(2 * _FAREWELL_S)

    def connected(self) -> bool:
        """Whether the broker can be reached now."""
        return self._courier.connected()

    def waiting(self) -> int:
        """How many messages the broker has not taken, as far as the log can say now."""
        with suppress(Unavailable), self._log.impatient():
            self._waiting = self._log.unsent_count(self._sender)
        return self._waiting

    def health(self) -> Health:
        """An outage alone is only a note, as nothing is lost by it."""
        problems: list[str] = []
        notes: list[str] = []
        if (no_session := self._no_session) is not None:
            (notes if isinstance(no_session, OutOfReach) else problems).append(str(no_session))
        elif session := self._courier.session:
            notes += _shortcomings(session.terms)
        problems += [
            f"the MQTT broker refuses messages on {self._prefix}/{topic}: {cause}; "
            "they are kept and tried again"
            for topic, cause in self._outbox.refusals.items()
        ]
        problems += [
            f"the MQTT broker refuses messages on {topic}: {answer}"
            for topic, answer in (
                (self._offline.topic, self._status_answer),
                (self._heartbeat.topic, self._heartbeat.answer),
            )
            if answer != TAKEN
        ]
        with suppress(Unavailable), self._log.impatient():
            self._full = self._log.has_unsent(self._sender, FULL_OUTBOX)
        if self._full:
            problems.append(f"the outbox is full: {FULL_OUTBOX} messages wait for the broker")
        self.had_problems = bool(problems)
        return Health(problems, notes)

    def _run(self) -> None:
        pause = RECONNECT_S[0]
        while not self._stopping.is_set():
            try:
                self._work.clear()
                if not self._take_a_turn():
                    self._work.wait(_IDLE_S)
                pause = RECONNECT_S[0]
            except Exception as error:  # whatever it is, sending must not end in silence
                is_explained = isinstance(error, NoSession)
                self._no_session = error if is_explained else NoSession(f"MQTT fails: {error!r}")
                self._stopping.wait(pause)
                pause = min(2 * pause, RECONNECT_S[1])
        self._say_farewell()

    def _take_a_turn(self) -> bool:
        """Do all that is due. Returns whether more messages may wait."""
        session = self._courier.open_session()
        if self._no_session is not None:  # it may be back with other settings
            self._no_session, self._retry_at = None, 0.0
            self._heartbeat.start_over()
        session.listen()
        if session is not self._online_in and self._status_answer == TAKEN:
            self._say_online()
        self._heartbeat.beat_if_due()
        try:
            self._retry()
            return bool(self._send(self._outbox.untried()))
        except Unavailable:  # the log reports it, and the messages stay where they are
            return False

    def _send(self, messages: Mapping[int, Message]) -> list[str]:
        packets = [Packet(f"{self._prefix}/{m.topic}", m.payload) for m in messages.values()]
        answers = []
        for number, answer in zip(messages, self._courier.deliver(packets), strict=True):
            self._outbox.answered(number, messages[number], answer)
            answers.append(answer)
        return answers

    def _retry(self) -> None:
        if not self._outbox.refusals and self._status_answer == TAKEN:
            self._retry_pause = RETRY_S[0]
        elif time.monotonic() < self._retry_at:
            return
        else:
            if self._status_answer != TAKEN:
                self._say_online()
            if TAKEN in self._send(self._outbox.to_try_again()):
                self._outbox.start_over()
            self._retry_pause = min(2 * self._retry_pause, RETRY_S[1])
        self._retry_at = time.monotonic() + self._retry_pause

    def _say_online(self) -> None:
        [self._status_answer] = self._courier.deliver([self._offline._replace(payload="online")])
        self._online_in = self._courier.session

    def _say_farewell(self) -> None:
        deadline = time.monotonic() + _FAREWELL_S
        with suppress(NoSession):
            while self.connected() and time.monotonic() < deadline:
                with suppress(Unavailable):
                    if not self._send(self._outbox.untried()):
                        break
        with suppress(Unavailable):
            self._outbox.drop_taken()
        if session := self._courier.session:
            session.send([self._offline])
            session.close()


def _shortcomings(terms: Terms) -> list[str]:
    lacks = {
        "speaks no MQTT 5, so it does not say if it drops a message": not terms.mqtt_5,
        "allows only QoS 0, so it does not say if it drops a message": not terms.qos,
        "retains nothing, so only those who listen at the time learn the status": not terms.retain,
        "refuses the last will, so a crash does not set the status to offline": not terms.will,
    }
    return [f"the MQTT broker {lack}" for lack, holds in lacks.items() if holds]
