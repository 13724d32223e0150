"""The token, as a program sends it and as a browser is spared from sending it."""

import hmac

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel
from starlette.requests import HTTPConnection

SIGN_IN = "/api/sign-in"
_REMEMBERED_S = 400 * 86_400
"""The longest that browsers allow."""


class _SignIn(BaseModel):
    token: str
    remember: bool = False


def has_token(connection: HTTPConnection, token: str) -> bool:
    """Whether a request has the token in its header, or the cookie that signing in gave."""
    header = connection.headers.get("authorization", "")
    cookie = connection.cookies.get(_cookie_name(connection), "")
    return _same(header, f"bearer {token}") | _same(cookie, _cookie_value(token))


def sign_in_routes(token: str | None) -> APIRouter:
    """With a cookie, the page's pictures, reports and downloads are plain links."""
    routes = APIRouter(include_in_schema=False)

    @routes.post(SIGN_IN)
    def sign_in(given: _SignIn, request: Request, response: Response) -> None:
        if not token or not (_same(given.token, token) | _same(given.token.strip(), token)):
            raise HTTPException(403, "That is not the token of this station.")
        lifetime = _REMEMBERED_S if given.remember else None
        name, value = _cookie_name(request), _cookie_value(token)
        response.set_cookie(name, value, lifetime, httponly=True, samesite="strict")

    @routes.post("/api/sign-out")
    def sign_out(request: Request, response: Response) -> None:
        response.delete_cookie(_cookie_name(request))

    return routes


def _cookie_name(connection: HTTPConnection) -> str:
    """Browsers do not keep the cookies of two stations on one PC apart by their ports."""
    return f"flawscope_{connection.scope['server'][1]}"


def _cookie_value(token: str) -> str:
    return hmac.new(_as_bytes(token), b"the page", "sha256").hexdigest()


def _same(given: str, right: str) -> bool:
    return hmac.compare_digest(_as_bytes(given), _as_bytes(right))


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
