"""Closing connections on which no request comes.

Uvicorn closes only those that fall silent after an answer. One that sends nothing, or half of a
request's headers, would hold its socket for ever.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from flawscope.station.event_loop import MOST_CONNECTIONS

IDLE_S = 10.0

_UPLOAD_BYTES = 1024
"""So much at once is the rest of a refused upload, whose sender is still to read the answer."""


class ClosingWhenIdle(HttpToolsProtocol):
    """A request's headers must be whole within `IDLE_S`. `Guard` then times its body."""

    _idle_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        if len(self.connections) > MOST_CONNECTIONS:
            transport.abort()

    def data_received(self, data: bytes | memoryview) -> None:
        if len(data) >= _UPLOAD_BYTES:
            self._start_timer()
        super().data_received(data)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self._idle_timer = self.loop.call_later(IDLE_S, self._close_if_idle)

    def _stop_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
