"""The station's health as an MQTT message."""

import json
import time
from collections.abc import Callable

from flawscope.station.health import LOOK_EVERY_S, Health
from flawscope.station.outputs.mqtt.courier import Courier
from flawscope.station.outputs.mqtt.session import TAKEN, Packet

HEARTBEAT_S = 10.0

_TOO_LONG = "see the terminal"


class Heartbeat:
    """It is sent when it is due, and when a problem begins or ends."""

    def __init__(
        self, courier: Courier, topic: str, health: Callable[[], Health], waiting: Callable[[], int]
    ) -> None:
        self.topic, self.answer = topic, TAKEN
        self._courier, self._health, self._waiting = courier, health, waiting
        self._problems_told: list[str] = []
        self._look_at = self._beat_at = 0.0
        self._allowed = self._must_be_brief = False

    def start_over(self) -> None:
        """Beat at once, and assume nothing of what the broker allows."""
        self._look_at = self._beat_at = 0.0
        self._allowed = self._must_be_brief = False

    def beat_if_due(self) -> None:
        """Raises `NoSession` if the broker has gone."""
        if (now := time.monotonic()) < self._look_at:
            return
        self._look_at, health = now + LOOK_EVERY_S, self._health()
        changed = list(health.problems) != self._problems_told
        if now < self._beat_at and not changed:
            return
        self._beat_at, self._problems_told = now + HEARTBEAT_S, list(health.problems)
        if (changed or not self._must_be_brief) and self._send(health):
            self._must_be_brief = False
        else:
            brief = Health([_TOO_LONG] if health.problems else [], [], health.backlog)
            self._must_be_brief = self._send(brief, is_last_try=True)

    def _send(self, health: Health, *, is_last_try: bool = False) -> bool:
        payload = json.dumps({"time": time.time(), "waiting": self._waiting()} | health._asdict())
        # Only at QoS 1 does a broker say that it refuses; but it would also store every such
        # heartbeat for absent subscribers, in the place of results.
        [answer] = self._courier.deliver([Packet(self.topic, payload, 0 if self._allowed else 1)])
        self._allowed = answer == TAKEN
        if self._allowed or is_last_try:
            self.answer = answer
        return self._allowed
