"""Listening for HTTP until the station stops."""

import socket
import sys
import threading
from typing import Self

import uvicorn

from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import one_blas_thread
from flawscope.station.settings import PageSettings
from flawscope.station.station import Station
from flawscope.web.app import create_app
from flawscope.web.connections import ClosingWhenIdle

_LOOP = "flawscope.station.event_loop:new_loop" if sys.platform == "win32" else "auto"
"""Elsewhere Uvicorn finds uvloop, which is faster."""


class Server:
    """Making one takes the port, or says why it cannot. As a context manager it gives it back."""

    def __init__(self, page: PageSettings) -> None:
        self._page, is_ipv6 = page, ":" in page.host
        try:
            self._listener = socket.create_server(
                (page.host, page.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
            )
        except OSError as error:
            raise FlawscopeError(
                f"cannot listen on {page.host} port {page.port}: {error.strerror}"
            ) from error
        # Accepted connections inherit this; without it, an answer's body waits for an ACK.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = f"[{page.host}]" if is_ipv6 else page.host
        self.address = f"http://{host}:{self._listener.getsockname()[1]}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    def serve(self, station: Station, *, until: threading.Event) -> None:
        """Answer requests until the event is set, or a signal comes, which is then passed on."""
        config = uvicorn.Config(
            create_app(station, self._page),
            http=ClosingWhenIdle,
            loop=_LOOP,
            log_level="warning",
            timeout_graceful_shutdown=20,
        )
        with one_blas_thread():
            _Stoppable(config, until).run([self._listener])


class _Stoppable(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: threading.Event) -> None:
        super().__init__(config)
        self._stop = stop

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stop.is_set()
