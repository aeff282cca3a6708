"""Every route of the gateway. A module with routes exports one router."""

from litestar.types import ControllerRouterHandler

from pibus_gateway.routes import (
    agents,
    curation,
    devices,
    health,
    history,
    link,
    metrics,
    notify,
    packages,
    page,
    pairing,
    project,
    providers,
    repository,
    sessions,
    sign_in,
    site,
    sockets,
    terminals,
)

ROUTERS: list[ControllerRouterHandler] = [
    agents.router,
    curation.router,
    devices.router,
    health.router,
    history.router,
    link.router,
    metrics.router,
    notify.router,
    packages.router,
    page.router,
    pairing.router,
    project.router,
    providers.router,
    repository.router,
    sessions.router,
    sign_in.router,
    site.router,
    sockets.router,
    terminals.router,
]
