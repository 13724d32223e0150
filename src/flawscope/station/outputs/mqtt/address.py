"""Where the broker is, who logs in, and under which topic."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from flawscope.core.errors import FlawscopeError

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Address:
    """All that an `mqtt://` or `mqtts://` address says."""

    host: str
    port: int
    tls: bool
    topic: str
    user: str | None
    password: str | None = field(repr=False)


def parse_address(url: str) -> Address:
    """The password may also come from the environment."""
    try:
        parts = urlsplit(url)
        usual_port, topic = _PORTS[parts.scheme], unquote(parts.path).strip("/") or "flawscope"
        if not parts.hostname or "#" in url or set(topic) & set("#+\0"):
            raise ValueError
        # These refuse a name or a topic that could never be sent.
        parts.hostname.encode("idna")
        topic.encode()
        return Address(
            host=parts.hostname,
            port=parts.port or usual_port,
            tls=parts.scheme == "mqtts",
            topic=topic,
            user=unquote(parts.username or "") or None,
            password=unquote(parts.password or "") or os.environ.get("FLAWSCOPE_MQTT_PASSWORD"),
        )
    except KeyError, ValueError:  # the address may hold a password, so it is not repeated
        raise FlawscopeError(
            "`mqtt` takes mqtt://[USER@]HOST[:PORT][/TOPIC], or mqtts://"
        ) from None
