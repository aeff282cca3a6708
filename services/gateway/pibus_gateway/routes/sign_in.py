"""Exchanging the token for a cookie, and dropping it."""

from typing import Any

from litestar import Request, Response, Router, post
from litestar.datastructures import Cookie
from litestar.di import NamedDependency
from litestar.params import JSONBody

from pibus_gateway.access.auth import COOKIE_SECONDS, client_address
from pibus_gateway.context import Gateway
from pibus_gateway.routes.replies import Done
from pibus_proto.wire import Message


class Credentials(Message):
    token: str


def signed_in(request: Request[Any, Any, Any], gateway: Gateway, token: str) -> Cookie:
    gateway.auth.check_token(client_address(request.scope), token.strip(), every_try_counts=True)
    return _cookie(request, gateway, gateway.auth.new_cookie(), COOKIE_SECONDS)


@post("/sign-in", status_code=200)
async def sign_in(
    request: Request[Any, Any, Any], gateway: NamedDependency[Gateway], data: JSONBody[Credentials]
) -> Response[Done]:
    """Set the sign-in cookie."""
    return Response(Done(), cookies=[signed_in(request, gateway, data.token)])


@post("/sign-out", status_code=200)
async def sign_out(
    request: Request[Any, Any, Any], gateway: NamedDependency[Gateway]
) -> Response[Done]:
    """Remove the sign-in cookie."""
    return Response(Done(), cookies=[_cookie(request, gateway, "", 0)])


def _cookie(request: Request[Any, Any, Any], gateway: Gateway, value: str, seconds: int) -> Cookie:
    return Cookie(
        gateway.auth.cookie_name,
        value=value,
        max_age=seconds,
        httponly=True,
        samesite="strict",
        secure=request.scope["scheme"] == "https",
    )


router = Router("/api", route_handlers=[sign_in, sign_out], security=[{}])
