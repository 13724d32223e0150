"""A listening port that lets in only the allowed PCs, before a protocol sees a byte."""

import asyncio
import ipaddress
import socket
import time
from collections.abc import Callable, Sequence
from typing import cast
from weakref import WeakSet

from flawscope.core.errors import FlawscopeError
from flawscope.station.event_loop import MOST_CONNECTIONS
from flawscope.station.outputs.plc.address import Address, Network

_REFUSAL_SHOWN_S = 60.0
"""Longer than a PLC waits between attempts, so that the note stays while it keeps trying."""
_LAST_WORDS_S = 0.01
"""For what has been written to leave, before the connections are cut."""


class Door:
    """Making one takes the port, or says why it cannot."""

    def __init__(self, key: str, address: Address, allowed: Sequence[Network]) -> None:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (while")[0]
            raise FlawscopeError(
                f"`{key}` cannot listen on {address}: {cause}. It needs one of this PC's own "
                "addresses, and a port that no other program has (on Linux, from 1024 up). "
                "If a station is running with it, stop that first."
            ) from error
        self.address = Address(address.host, self._socket.getsockname()[1])
        """With the port that it really has."""
        # A list of other PCs, kept ready for the day of going live, does not shut out this one.
        is_for_later = address.is_loopback and not any(network.is_loopback for network in allowed)
        self._key, self._allowed = key, () if is_for_later else allowed
        self._server: asyncio.Server | None = None
        self._connections: WeakSet[asyncio.Transport] = WeakSet()
        self._refusal, self._refusal_until = "", -float("inf")

    async def open(self, make_protocol: Callable[[], asyncio.BaseProtocol]) -> None:
        """Hand each allowed connection to a new protocol."""

        def greet(transport: asyncio.Transport) -> None:
            if not self._admits(transport):
                transport.abort()
                return
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            # A PLC that is switched off says no goodbye.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            self._connections.add(transport)
            protocol = make_protocol()
            transport.set_protocol(protocol)
            protocol.connection_made(transport)

        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: _Newcomer(greet), sock=self._socket)

    async def shut(self) -> None:
        """Stop listening and hang up, so that every client knows that the station has gone."""
        if self._server:
            self._server.close()
        if self._connections:
            await asyncio.sleep(_LAST_WORDS_S)
        for transport in list(self._connections):
            transport.abort()
        await asyncio.sleep(0)  # a transport closes its socket in the loop's next turn

    def release(self) -> None:
        """Give up the port, also if the door was never opened."""
        self._socket.close()

    @property
    def has_a_client(self) -> bool:
        """Whether any connection that was let in is still open. Any thread may ask."""
        return self._count_clients() > 0

    def note_refusal(self, what: str) -> None:
        """Remember for a while that a client was turned away."""
        self._refusal = f"`{self._key}` refused {what}"
        self._refusal_until = time.monotonic() + _REFUSAL_SHOWN_S

    def notes(self) -> list[str]:
        """Name the latest refusal, if it was recent."""
        return [self._refusal] if time.monotonic() < self._refusal_until else []

    def _admits(self, transport: asyncio.Transport) -> bool:
        peer = transport.get_extra_info("peername")
        if not peer:  # it has hung up already
            return False
        address = ipaddress.ip_address(peer[0])
        if self._allowed and not any(address in network for network in self._allowed):
            self.note_refusal(f"a connection from {address}, which is not in `allow`")
            return False
        if self._count_clients() >= MOST_CONNECTIONS:
            self.note_refusal(f"a connection from {address}, as {MOST_CONNECTIONS} are open")
            return False
        return True

    def _count_clients(self) -> int:
        return sum(not transport.is_closing() for transport in list(self._connections))


class _Newcomer(asyncio.Protocol):
    """A connection that has not been let in yet. Whatever it sends is dropped."""

    def __init__(self, greet: Callable[[asyncio.Transport], None]) -> None:
        self._greet = greet

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._greet(cast(asyncio.Transport, transport))
