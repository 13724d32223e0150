"""Sending the log's outbox to an MQTT broker. A message leaves it only once it is acknowledged."""

import json
import logging
import os
import ssl
import sys
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit
from uuid import uuid4

from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.station.errors import Unavailable
from flawscope.station.log.log import Log

HEARTBEAT_S = 10.0
FULL_OUTBOX = 100_000

_IN_FLIGHT = 100
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Publisher:
    """Connects, and reconnects, in the background."""

    def __init__(self, url: str, log: Log, sender: str, problems: Callable[[], list[str]]) -> None:
        require_extra("mqtt", "Sending to MQTT", "paho")
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        try:
            address = urlsplit(url)
            host, port = address.hostname or "", address.port or _PORTS[address.scheme]
            self._prefix = unquote(address.path).strip("/") or "flawscope"
            self._status = f"{self._prefix}/status/{sender}"
            self._client = client = Client(
                CallbackAPIVersion.VERSION2, f"flawscope-{uuid4().hex[:12]}"
            )
            if address.scheme not in _PORTS or "#" in url or "+" in self._prefix:
                raise ValueError
            client.will_set(self._status, "offline", qos=1, retain=True)
            client.connect_async(host, port, keepalive=15)
        except (KeyError, ValueError):  # the address may hold a password, so it is not repeated
            raise FlawscopeError(
                "`mqtt` takes mqtt://[USER@]HOST[:PORT][/TOPIC], or mqtts://"
            ) from None
        if address.username:
            password = unquote(address.password or "") or os.environ.get("FLAWSCOPE_MQTT_PASSWORD")
            client.username_pw_set(unquote(address.username), password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_connect_fail = self._connected, self._failed
        client.on_publish = lambda *_: self.wake()
        self._log, self._sender, self._problems = log, sender, problems
        self._work, self._stopping, self._refusal = threading.Event(), False, ""
        self._thread = threading.Thread(target=self._send, name="mqtt", daemon=True)

    def start(self) -> None:
        """Begin sending, first what an earlier run left."""
        self._client.loop_start()
        self._thread.start()

    def wake(self) -> None:
        """Say that the outbox has something new."""
        self._work.set()

    def waiting(self) -> int:
        """How many messages the broker has not acknowledged."""
        return self._log.unsent_count(self._sender)

    def problems(self) -> list[str]:
        """What an outage alone does not explain."""
        problems = [self._refusal] if self._refusal else []
        if self.waiting() >= FULL_OUTBOX:
            problems.append(f"the outbox is full: {FULL_OUTBOX} messages wait for the broker")
        return problems

    def connected(self) -> bool:
        """Whether the broker can be reached now."""
        return self._client.is_connected()

    def stop(self) -> None:
        """Send what can be sent in a moment, and go offline."""
        deadline = time.monotonic() + 3
        while self.connected() and self.waiting() and time.monotonic() < deadline:
            time.sleep(0.02)
        self._stopping = True
        self.wake()
        self._thread.join()
        if (last := self._client.publish(self._status, "offline", qos=1, retain=True)).rc == 0:
            last.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: Any, data: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._refused(f"the MQTT broker refuses the connection: {reason}")
        else:
            self._refusal = ""
            client.publish(self._status, "online", qos=1, retain=True)
            self.wake()

    def _failed(self, client: Any, data: Any) -> None:
        # Paho passes no cause, but calls this while it handles the error.
        if isinstance(error := sys.exception(), ssl.SSLCertVerificationError):
            self._refused(
                f"the MQTT broker's certificate is not trusted ({error.verify_message}); "
                "name your own authority's in the variable SSL_CERT_FILE"
            )

    def _refused(self, cause: str) -> None:
        if cause != self._refusal:
            logging.getLogger("flawscope").error(cause)
        self._refusal = cause

    def _send(self) -> None:
        sent: dict[int, Any] = {}
        beat = 0.0
        while not self._stopping:
            self._work.wait(0.25)
            self._work.clear()
            try:
                self._exchange(sent)
                if self.connected() and time.monotonic() >= beat:
                    beat = time.monotonic() + HEARTBEAT_S
                    state = {
                        "time": time.time(),
                        "waiting": self.waiting(),
                        "problems": self._problems(),
                    }
                    self._client.publish(
                        f"{self._prefix}/heartbeat/{self._sender}", json.dumps(state)
                    )
            except Unavailable:
                time.sleep(1)  # the log reports it, and the messages stay where they are

    def _exchange(self, sent: dict[int, Any]) -> None:
        """Paho itself repeats, after a reconnection, what it accepted and has no answer to."""
        refused = [number for number, message in sent.items() if message.rc != 0]
        answered = [n for n, message in sent.items() if n not in refused and message.is_published()]
        if answered:
            self._log.mark_sent(answered)
        for number in refused + answered:
            del sent[number]
        if self.connected() and not sent:
            for number, message in self._log.unsent(self._sender, _IN_FLIGHT).items():
                topic = f"{self._prefix}/{message.topic}"
                sent[number] = self._client.publish(topic, message.payload, qos=1)
