"""Exchanging the token or a pairing code for a cookie, and ending that sign-in."""

from typing import Any

from litestar import Request, Response, post
from litestar.datastructures import Cookie
from litestar.params import JSONBody

from pibus_gateway.access.auth import Via, client_address
from pibus_gateway.access.device_names import device_name
from pibus_gateway.access.pairing import code_in
from pibus_gateway.context import Gateway, TheGateway
from pibus_gateway.routes.replies import Done
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message, now_ms
from pibus_runtime.sign_ins import SignIn

_MAX_BODY_BYTES = 16 * 2**10


class Credentials(Message):
    token: str
    """Or a pairing code."""
    from_link: bool = False


async def signed_in(
    request: Request[Any, Any, Any], gateway: Gateway, token: str, via: Via
) -> Cookie:
    """A browser keeps the sign-in that it has, so that signing out ends all that it has opened."""
    address, token = client_address(request.scope), token.strip()
    if (code := code_in(token)) and not gateway.auth.is_token(token):
        with gateway.auth.attempt(address, code, via):
            if not await gateway.pairings.redeem(code):
                cause = "This code is wrong, used or older than ten minutes. Make a new one."
                raise Refusal("unauthorized", cause, "wrong_code")
    else:
        gateway.auth.check_token(address, token, via)
    name = device_name(request.headers.get("user-agent", ""))
    sign_in = await _current(request, gateway) or await gateway.sign_ins.begin(name)
    seconds = (sign_in.expires - now_ms()) // 1000
    return _cookie(request, gateway, gateway.auth.cookie(sign_in.id), seconds)


@post("/api/sign-in", status_code=200, request_max_body_size=_MAX_BODY_BYTES, security=[{}])
async def sign_in(
    request: Request[Any, Any, Any], gateway: TheGateway, data: JSONBody[Credentials]
) -> Response[Done]:
    """Begin a sign-in, and set its cookie."""
    cookie = await signed_in(request, gateway, data.token, "link" if data.from_link else "form")
    return Response(Done(), cookies=[cookie])


@post("/api/sign-out", status_code=200, security=[{}])
async def sign_out(request: Request[Any, Any, Any], gateway: TheGateway) -> Response[Done]:
    """End the cookie's sign-in, with its sockets and push subscriptions."""
    if current := await _current(request, gateway):
        await gateway.sign_ins.end(current)
    return Response(Done(), cookies=[_cookie(request, gateway, "", 0)])


async def _current(request: Request[Any, Any, Any], gateway: Gateway) -> SignIn | None:
    named = gateway.auth.sign_in_named(request.scope)
    return await gateway.sign_ins.find(named) if named else None


def _cookie(request: Request[Any, Any, Any], gateway: Gateway, value: str, seconds: int) -> Cookie:
    return Cookie(
        gateway.auth.cookie_name,
        value=value,
        max_age=seconds,
        httponly=True,
        samesite="strict",
        secure=request.scope["scheme"] == "https",
    )
