"""Every route of the gateway. Each module exports one router."""

from litestar.types import ControllerRouterHandler

from pibus_gateway.routes import (
    agents,
    curation,
    health,
    history,
    page,
    sessions,
    sign_in,
    site,
    sockets,
)

ROUTERS: list[ControllerRouterHandler] = [
    agents.router,
    curation.router,
    health.router,
    history.router,
    page.router,
    sessions.router,
    sign_in.router,
    site.router,
    sockets.router,
]
