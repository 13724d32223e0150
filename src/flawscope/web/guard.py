"""What every request must pass before the server reads it."""

import asyncio
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flawscope.station.loopback import is_loopback
from flawscope.web.signing_in import SIGN_IN, has_token

MOST_REQUESTS = 64
_UPLOADS_IN_FLIGHT = 4
"""All bodies together may hold this many times the largest."""
_STALL_S = 30
_SMALL_BODY = 2**20
_POLICY = b"default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"


def refusal(status: int, cause: str) -> JSONResponse:
    """An error in the shape of a failed result."""
    headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return JSONResponse(
        {"outcome": "not_judged", "status": "error", "error": cause}, status, headers
    )


def _plain(name: bytes, value: bytes) -> bytes:
    """Put in small letters those parts of a header in which HTTP ignores case."""
    if name in (b"host", b"origin"):
        return value.lower()
    if separator := {b"content-type": b";", b"authorization": b" "}.get(name):
        kind, between, rest = value.partition(separator)
        return kind.strip().lower() + between + rest
    return value


class Guard:
    """Checks who asks, and turns away at once what is too large or too much."""

    def __init__(self, app: ASGIApp, *, token: str | None, most_bytes: int) -> None:
        self._app, self._token, self._most_bytes = app, token, most_bytes
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["headers"] = [(name, _plain(name, value)) for name, value in scope["headers"]]
        headers, inspects = Headers(scope=scope), scope["path"].startswith("/inspect/")
        inspects |= scope["path"].startswith("/api/upload/")
        limit = self._most_bytes if inspects else _SMALL_BODY
        size = int(headers.get("content-length") or 0)
        too_large = f"the upload is over the limit of {limit >> 20} MB"
        if forbidden := self._forbidden(scope, headers):
            return await forbidden(scope, receive, send)
        if size > limit:
            return await refusal(413, too_large)(scope, receive, send)
        busy, room = "the server is busy; try again", _UPLOADS_IN_FLIGHT * self._most_bytes
        if inspects and (self._requests >= MOST_REQUESTS or self._bytes + size > room):
            return await refusal(503, busy)(scope, receive, send)
        received, more_to_come = 0, True

        async def counted() -> Message:
            nonlocal received, size, more_to_come
            try:
                async with asyncio.timeout(_STALL_S if more_to_come else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stalled") from None
            received += len(message.get("body", b""))
            more_to_come = message.get("more_body", False)
            if received > size:  # it is sent in chunks, with no length in advance
                self._bytes, size = self._bytes + received - size, received
                if received > limit:
                    raise HTTPException(413, too_large)
                if self._bytes > room:
                    raise HTTPException(503, busy)
            return message

        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                extra = [
                    (b"content-security-policy", _POLICY),
                    (b"x-content-type-options", b"nosniff"),
                    (b"cache-control", b"no-cache"),  # or an upgrade leaves old scripts running
                ]
                message["headers"] = list((dict(extra) | dict(message["headers"])).items())
            await send(message)

        self._requests, self._bytes = self._requests + inspects, self._bytes + size
        try:
            return await self._app(
                scope, counted if scope["method"] == "POST" else receive, hardened
            )
        finally:
            self._requests, self._bytes = self._requests - inspects, self._bytes - size

    def _forbidden(self, scope: Scope, headers: Headers) -> JSONResponse | None:
        host, path = headers.get("host", ""), scope["path"]
        is_open = scope["method"] == "GET" and (
            path in ("/", "/health") or path.startswith("/static/")
        )
        needs_token = not is_open and path != SIGN_IN
        try:
            origin = urlsplit(headers.get("origin", f"//{host}")).netloc
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            return refusal(400, "the Host or Origin header is malformed")
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if origin != host or (foreign and not is_open):
            return refusal(403, "other web sites may not use this server")
        # Without a token, a site could reach the server by pointing its own name at this PC.
        if self._token is None and not is_loopback(name or ""):
            return refusal(403, "without a token, the server answers only to localhost")
        if self._token and needs_token and not has_token(HTTPConnection(scope), self._token):
            return refusal(401, "send the token in the header 'Authorization: Bearer TOKEN'")
        return None
