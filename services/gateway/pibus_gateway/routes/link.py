"""The link, which puts terminals' pi processes on the bus."""

from litestar import Router, delete, get, post

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import MaybeText
from pibus_proto.api import link_api as api
from pibus_proto.api.methods import Empty


@get("/")
async def link_status(gateway: TheGateway, site: MaybeText = None) -> api.LinkStatus:
    """Whether the link is in pi's folder."""
    return await gateway.bus.call(api.STATUS, await gateway.sites.pick(site), Empty())


@post("/", status_code=200)
async def install_link(gateway: TheGateway, site: MaybeText = None) -> api.LinkStatus:
    """As `pibus link install`."""
    return await gateway.bus.call(api.INSTALL, await gateway.sites.pick(site), Empty())


@delete("/", status_code=200)
async def remove_link(gateway: TheGateway, site: MaybeText = None) -> api.LinkStatus:
    """As `pibus link uninstall`."""
    return await gateway.bus.call(api.UNINSTALL, await gateway.sites.pick(site), Empty())


router = Router("/api/link", route_handlers=[link_status, install_link, remove_link])
