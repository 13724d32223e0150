"""Listening for HTTP until the process is told to stop."""

import signal
import socket
from collections.abc import Callable

import uvicorn

from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import one_blas_thread
from flawscope.station.settings import PageSettings
from flawscope.station.station import Station
from flawscope.web.app import create_app
from flawscope.web.connections import ClosingWhenIdle


def serve(station: Station, page: PageSettings, announce: Callable[[str], None]) -> None:
    """Serve a station. `announce` is given the address once it can be reached."""
    app, is_ipv6 = create_app(station, page), ":" in page.host
    try:
        listener = socket.create_server(
            (page.host, page.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise FlawscopeError(
            f"cannot listen on {page.host} port {page.port}: {error.strerror}"
        ) from error
    # Accepted connections inherit this; without it, an answer's body waits for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{page.host}]" if is_ipv6 else page.host
    announce(f"http://{host}:{listener.getsockname()[1]}/")
    # Uvicorn raises the signal again once it has stopped; the log must still be closed.
    signal.signal(signal.SIGTERM, lambda *_: None)
    config = uvicorn.Config(
        app, http=ClosingWhenIdle, log_level="warning", timeout_graceful_shutdown=20
    )
    with one_blas_thread():
        uvicorn.Server(config).run([listener])
