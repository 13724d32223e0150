"""Where a server listens, and which PCs it lets in."""

import ipaddress
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from flawscope.core.errors import FlawscopeError
from flawscope.station.loopback import is_loopback

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_LOOPBACK = "127.0.0.1"
_MODBUS_PORT = 502
_OPCUA_PORT = 4840


class Address(NamedTuple):
    """A host and port to listen on. Port 0 stands for any that is free."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """Whether only this PC can reach it."""
        return is_loopback(self.host)


def parse_modbus(given: str | int) -> Address:
    """Read `HOST:PORT`, a host alone, or a port alone, which is on loopback."""
    try:
        return _parse(str(given), _MODBUS_PORT)
    except ValueError:
        raise FlawscopeError(
            '`modbus` takes this PC\'s address and a port up to 65535, such as "127.0.0.1:5020"'
        ) from None


def parse_opcua(given: str | int) -> Address:
    """Read the same forms, with or without `opc.tcp://` in front."""
    try:
        return _parse(str(given).removeprefix("opc.tcp://").removesuffix("/"), _OPCUA_PORT)
    except ValueError:  # the address may hold a password, so it is not repeated
        raise FlawscopeError(
            "`opcua` takes this PC's address and a port up to 65535, with no login or path, "
            'such as "opc.tcp://127.0.0.1:4840"'
        ) from None


def parse_allowed(entries: str | Sequence[str]) -> list[Network]:
    """Read addresses and networks."""
    networks = []
    for entry in [entries] if isinstance(entries, str) else entries:
        try:
            networks.append(ipaddress.ip_network(entry))
        except ValueError:
            raise FlawscopeError(
                '`allow` takes addresses such as "10.0.0.5" and networks such as "10.0.0.0/24", '
                f'not "{entry}"'
            ) from None
    return networks


def _parse(text: str, usual_port: int) -> Address:
    if text.removeprefix(":").lstrip("-").isdigit():
        text = f"{_LOOPBACK}:{text.removeprefix(':')}"
    parts = urlsplit(f"//{text}")
    if not parts.hostname or parts.netloc != text or not re.fullmatch(r"[\w.:%\[\]-]+", text):
        raise ValueError
    parts.hostname.encode("idna")  # refuses a name that could never be looked up
    host = _LOOPBACK if parts.hostname == "localhost" else parts.hostname
    return Address(host, usual_port if parts.port is None else parts.port)
