"""Every route of the gateway. Each module exports one router."""

from litestar.types import ControllerRouterHandler

from pibus_gateway.routes import agents, health, page, sign_in, site, sockets

ROUTERS: list[ControllerRouterHandler] = [
    agents.router,
    health.router,
    page.router,
    sign_in.router,
    site.router,
    sockets.router,
]
