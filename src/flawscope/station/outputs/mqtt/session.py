"""One connection to a broker, from its opening to its end.

Paho is driven by the caller's thread and never reconnects. By itself it would repeat, for ever,
the very message that made the broker hang up.
"""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from flawscope.station.outputs.mqtt.address import Address

if TYPE_CHECKING:
    from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags
    from paho.mqtt.properties import Properties
    from paho.mqtt.reasoncodes import ReasonCode

ANSWER_S = 10.0
"""How long a broker may take to answer."""
TAKEN = ""
"""The answer to a message that the broker took. Any other answer is why it did not."""

_KEEPALIVE_S = 15
_MOST_IN_FLIGHT = 100
_USUAL_IN_FLIGHT = 20
_LARGEST_PACKET = 2**28 - 1
_PACKET_OVERHEAD = 10
"""The bytes of a PUBLISH packet besides its topic and payload, at most."""


class Terms(NamedTuple):
    """What a client asks of a broker. The last will has this `qos` and `retain`."""

    mqtt_5: bool = True
    qos: int = 1
    retain: bool = True
    will: bool = True


class Packet(NamedTuple):
    """A message, as it would be sent if the broker allows all."""

    topic: str
    payload: str
    qos: int = 1
    retain: bool = False


class Session:
    """Making one connects, and raises `OSError` if the network or TLS fails."""

    def __init__(self, address: Address, client_id: str, will: Packet, terms: Terms) -> None:
        self.terms = terms
        """Once it is open: what the broker allows."""
        self.welcome: ReasonCode | None = None
        """The broker's answer to the connection, if it gave one."""
        self.ending = ""
        """Why it has ended, if it has."""
        self.timed_out = False
        self._most_bytes, self._most_in_flight = _LARGEST_PACKET, _USUAL_IN_FLIGHT
        self._answers: dict[int, str] = {}
        self._client = self._new_client(address, client_id)
        if terms.will:
            self._client.will_set(will.topic, will.payload, terms.qos, terms.retain)
        self._client.connect(address.host, address.port, _KEEPALIVE_S)
        self._wait_until(lambda: self.welcome is not None)

    def send(self, packets: Sequence[Packet]) -> list[str | None]:
        """Give the broker's answer to each, or None where the session ended before it."""
        answers: list[str | None] = []
        for start in range(0, len(packets), self._most_in_flight):
            answers += self._send_together(packets[start : start + self._most_in_flight])
        return answers

    def listen(self, seconds: float = 0) -> None:
        """Take in what the broker says, and keep the connection alive."""
        try:
            if not self.ending and self._client.loop(seconds):
                self._end("it hangs up")
        except Exception as error:  # Paho raises many kinds of error on what it cannot parse
            self._end(f"its answer cannot be understood ({error!r})")

    def close(self) -> None:
        """Say goodbye, so that the last will is not sent."""
        if not self.ending:
            self._client.disconnect()
        self._end("it was closed")

    def _new_client(self, address: Address, client_id: str) -> Client:
        from paho.mqtt.client import Client, MQTTv5, MQTTv311
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5 if self.terms.mqtt_5 else MQTTv311,
            # Under 3.1.1 this only lets Paho step down to a broker that speaks 3.1.
            reconnect_on_failure=not self.terms.mqtt_5,
        )
        client.max_inflight_messages = _MOST_IN_FLIGHT
        if address.user:
            client.username_pw_set(address.user, address.password)
        if address.tls:
            client.tls_set()
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish = lambda _, __, number, reason, ___: self._on_answer(number, reason)
        client.on_unsubscribe = lambda _, __, number, ___, ____: self._on_answer(number, None)
        return client

    def _send_together(self, packets: Sequence[Packet]) -> list[str | None]:
        if self.ending:
            return [None] * len(packets)
        self._answers.clear()
        numbers = [self._publish(packet) if self._fits(packet) else None for packet in packets]
        self._wait_until(lambda: all(n is None or n in self._answers for n in numbers))
        too_large = f"it takes no more than {self._most_bytes} bytes"
        return [too_large if n is None else self._answers.get(n) for n in numbers]

    def _fits(self, packet: Packet) -> bool:
        size = len(packet.topic.encode()) + len(packet.payload.encode()) + _PACKET_OVERHEAD
        return size <= self._most_bytes

    def _publish(self, packet: Packet) -> int:
        """Give the number of the answer to wait for."""
        qos, retain = min(packet.qos, self.terms.qos), packet.retain and self.terms.retain
        number = self._client.publish(packet.topic, packet.payload, qos, retain).mid
        if qos:
            return number
        # Nothing answers QoS 0. But a broker reads in order, so any later answer shows it came.
        _, later_number = self._client.unsubscribe(packet.topic)
        return later_number or 0

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        answered, deadline = 0, time.monotonic() + ANSWER_S
        while not (self.ending or condition()):
            self.listen(0.1)
            if len(self._answers) > answered:
                answered, deadline = len(self._answers), time.monotonic() + ANSWER_S
            elif time.monotonic() > deadline and not condition():
                self.timed_out = True
                self._end("it does not answer")

    def _end(self, cause: str) -> None:
        self.ending = self.ending or cause
        if connection := self._client.socket():
            connection.close()

    def _on_connect(
        self,
        client: Client,
        data: None,
        flags: ConnectFlags,
        reason: ReasonCode,
        properties: Properties | None,
    ) -> None:
        self.welcome = reason
        if self.terms.mqtt_5:
            self._most_bytes = getattr(properties, "MaximumPacketSize", _LARGEST_PACKET)
            most_in_flight = getattr(properties, "ReceiveMaximum", _MOST_IN_FLIGHT)
            self._most_in_flight = min(most_in_flight, _MOST_IN_FLIGHT)
            self.terms = self.terms._replace(
                qos=min(getattr(properties, "MaximumQoS", 1), 1),
                retain=bool(getattr(properties, "RetainAvailable", True)),
            )

    def _on_disconnect(
        self,
        client: Client,
        data: None,
        flags: DisconnectFlags,
        reason: ReasonCode,
        properties: Properties | None,
    ) -> None:
        said = f" ({reason})" if flags.is_disconnect_packet_from_server else ""
        self.ending = self.ending or f"it hangs up{said}"

    def _on_answer(self, number: int, reason: ReasonCode | None) -> None:
        refused = reason is not None and reason.is_failure
        self._answers[number] = str(reason) if refused else TAKEN
