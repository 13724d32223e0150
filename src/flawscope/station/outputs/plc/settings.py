"""The `[plc]` table of a station file, checked once."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.station.outputs.plc.address import (
    Address,
    parse_allowed,
    parse_modbus,
    parse_opcua,
)

PASSWORD_VARIABLE = "FLAWSCOPE_OPCUA_PASSWORD"

_LONGEST_DEADLINE_S = 3600
_SHORTEST_QUEUE = 2
"""A full queue is a fault, so it must hold more than the one result of an ordinary cycle."""
_LONGEST_QUEUE = 1000
"""More parts than lie between any camera and its gate, and far fewer than result numbers."""


@dataclass(frozen=True, kw_only=True)
class PlcSettings:
    """Where the servers listen, who may connect, and how long results may take and wait."""

    modbus: str | int | None = None
    """Such as `127.0.0.1:5020`. A port alone is on loopback, and port 0 is any that is free."""
    opcua: str | int | None = None
    """Such as `opc.tcp://127.0.0.1:4840`."""
    allow: str | tuple[str, ...] = ()
    """The only addresses and networks that may connect, if any are given."""
    certificate: Path | None = None
    """The OPC UA server's. It is made, with its key, if neither file exists."""
    private_key: Path | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    deadline: float = 10.0
    """Seconds from a trigger until it is answered as not judged."""
    queue: int = 16
    """How many triggers may be waiting for their result or its acknowledgement."""
    low_first: bool = False
    """Whether Trigger and Acknowledge count only once they have been written low since start."""

    def __post_init__(self) -> None:
        listeners = {"modbus": self.modbus_address, "opcua": self.opcua_address}
        if not any(listeners.values()):
            raise FlawscopeError(
                'a PLC needs `modbus`, such as "127.0.0.1:5020", '
                'or `opcua`, such as "opc.tcp://127.0.0.1:4840"'
            )
        allowed = parse_allowed(self.allow)
        for key, address in listeners.items():
            if address and not address.is_loopback and not allowed:
                raise FlawscopeError(
                    f"`{key}` {address} lets other PCs in, so it needs `allow` "
                    'with the PLC\'s address, such as ["10.0.0.5"]'
                )
        self._check_security()
        if not 0 < self.deadline <= _LONGEST_DEADLINE_S:
            raise FlawscopeError(
                f"`deadline` must be over 0 and at most {_LONGEST_DEADLINE_S} seconds, "
                f"not {self.deadline:g}"
            )
        if not _SHORTEST_QUEUE <= self.queue <= _LONGEST_QUEUE:
            raise FlawscopeError(
                f"`queue` must be from {_SHORTEST_QUEUE} to {_LONGEST_QUEUE}, not {self.queue}"
            )

    @property
    def modbus_address(self) -> Address | None:
        """Where Modbus is served, if it is."""
        return None if self.modbus is None else parse_modbus(self.modbus)

    @property
    def opcua_address(self) -> Address | None:
        """Where OPC UA is served, if it is."""
        return None if self.opcua is None else parse_opcua(self.opcua)

    @property
    def login_password(self) -> str | None:
        """The password from the key, or else from the environment."""
        return self.password or os.environ.get(PASSWORD_VARIABLE)

    def _check_security(self) -> None:
        address = self.opcua_address
        is_asked_for = any((self.certificate, self.private_key, self.user, self.password))
        if address is None:
            if is_asked_for:
                raise FlawscopeError(
                    "`certificate`, `private_key`, `user` and `password` go only with `opcua`; "
                    "Modbus has no login, and is guarded by `allow` alone"
                )
            return
        if address.is_loopback and not is_asked_for:
            return
        needs = {
            "`certificate` (a file, which is made if it does not exist)": self.certificate,
            "`private_key` (a file, which is made with the certificate)": self.private_key,
            "`user`": self.user,
            f"`password` or {PASSWORD_VARIABLE}": self.login_password,
        }
        if missing := [need for need, given in needs.items() if not given]:
            cause = "is to be secured" if address.is_loopback else "lets other PCs in"
            raise FlawscopeError(f"`opcua` {address} {cause}, so it needs {', '.join(missing)}")
        if self.certificate == self.private_key:
            raise FlawscopeError("`certificate` and `private_key` must be two different files")
