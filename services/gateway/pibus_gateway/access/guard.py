"""The checks that every request passes before it is routed. What is not listed as public is not."""

import asyncio
import time
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

from litestar.datastructures import Headers
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Receive, Scope, Send

from pibus_gateway.access.auth import client_address
from pibus_gateway.context import Gateway
from pibus_gateway.routes.page import POLICY, static_file
from pibus_proto.errors import HTTP_STATUS, Refusal
from pibus_proto.wire import encode, now_ms
from pibus_runtime.bus.client import BUS_ERRORS, as_refusal
from pibus_runtime.service import web
from pibus_runtime.service.hosts import own_addresses, own_names
from pibus_runtime.sign_ins import SignIn

PUBLIC = frozenset({"/", "/healthz", "/readyz", "/api/sign-in", "/api/sign-out"})

_HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"no-referrer",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_ADDRESSES_SECONDS = 5.0  # a laptop changes networks


class Guard:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        settings, addresses = gateway.settings, gateway.addresses
        self._app = app
        self._auth = gateway.auth
        self._sign_ins = gateway.sign_ins
        self._origins = {origin.rstrip("/").lower() for origin in settings.allowed_origins}
        urls = [*self._origins, addresses.local, *addresses.remote]
        named = [*settings.allowed_hosts, *(urlsplit(url).netloc for url in urls)]
        self._names = {*own_names(), settings.host.lower(), *map(_host_name, named)} - {""}
        self._addresses: set[str] = set()
        self._addresses_read = -_ADDRESSES_SECONDS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                headers = list(message["headers"])
                given = {name for name, _ in headers}
                message["headers"] = headers + [h for h in _HEADERS.items() if h[0] not in given]
            await send(message)

        try:
            sign_in = scope["auth"] = await self._check(scope)
        except (Refusal, *BUS_ERRORS) as error:
            await _refuse(scope, send_with_headers, as_refusal(error, "gateway", scope["path"]))
            return
        if scope["path"] in PUBLIC:
            receive = _in_time(receive)
        with ExitStack() as stack:
            if sign_in and scope["type"] == ScopeType.WEBSOCKET:
                stack.enter_context(self._sign_ins.watching(sign_in.id, web.Wire.of(scope).expel))
            await self._app(scope, receive, send_with_headers)

    async def _check(self, scope: Scope) -> SignIn | None:
        """Return the sign-in, if that is what admits the request."""
        headers = Headers.from_scope(scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if not self._is_ours(_host_name(host)):
            raise Refusal(
                "forbidden", "This host name is not in ALLOWED_HOSTS.", "host_not_allowed"
            )
        is_allowed = origin in self._origins
        if origin and not is_allowed and origin.partition("://")[2] != host:
            raise Refusal(
                "forbidden", "This origin is not in ALLOWED_ORIGINS.", "origin_not_allowed"
            )
        if scope["type"] == ScopeType.HTTP:
            is_preflight = is_allowed and scope.get("method") == "OPTIONS"
            if is_preflight or scope["path"] in PUBLIC or static_file(scope["path"]):
                return None

        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            self._auth.check_token(client_address(scope), token.strip(), "header")
            return None
        named = self._auth.sign_in_named(scope)
        if not named or not (sign_in := await self._sign_ins.find(named)):
            if named and self._sign_ins.was_revoked(named):
                raise Refusal("unauthorized", "This device's sign-in was revoked.", "revoked")
            raise Refusal("unauthorized", "Sign in, or send the token as Authorization: Bearer.")
        # Another port of this host is the same site, so its images and links carry our cookie.
        if not is_allowed and headers.get("sec-fetch-site") in ("same-site", "cross-site"):
            raise Refusal("forbidden", "The request comes from another page.")
        sign_in.used = now_ms()
        return sign_in

    def _is_ours(self, name: str) -> bool:
        if name in self._names or name in self._addresses:
            return True
        if time.monotonic() > self._addresses_read + _ADDRESSES_SECONDS:
            self._addresses, self._addresses_read = set(own_addresses()), time.monotonic()
        return name in self._addresses


def _in_time(receive: Receive) -> Receive:
    """A stranger's body is small, and has as long to arrive as a head."""
    deadline = asyncio.get_running_loop().time() + web.HEAD_SECONDS

    async def receive_in_time() -> Any:
        try:
            async with asyncio.timeout_at(deadline):
                return await receive()
        except TimeoutError:
            raise Refusal("bad_request", "The request's body did not arrive in time.") from None

    return receive_in_time


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


async def _refuse(scope: Scope, send: Any, refusal: Refusal) -> None:
    kind = "http.response" if scope["type"] == ScopeType.HTTP else "websocket.http.response"
    headers = [(b"content-type", b"application/json")]
    if refusal.code == "unauthorized":
        headers.append((b"www-authenticate", b"Bearer"))
    await send({"type": f"{kind}.start", "status": HTTP_STATUS[refusal.code], "headers": headers})
    body = encode(refusal.body)
    await send({"type": f"{kind}.body", "body": body})
