"""The ways that notices take, and the preferences that all devices share."""

from litestar import Response, Router, get, patch, post
from litestar.params import JSONBody

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import MaybeText
from pibus_gateway.routes.replies import ask_runner
from pibus_proto.api import notify_api as api
from pibus_proto.api.methods import Empty


@get("/channels")
async def channels(gateway: TheGateway, site: MaybeText = None) -> Response[api.ChannelList]:
    """The browsers and Apprise addresses that a site's notices go to."""
    return await ask_runner(gateway, api.CHANNELS, Empty(), site)


@post("/channels/test", status_code=200)
async def try_channel(
    gateway: TheGateway, data: JSONBody[api.ChannelQuery]
) -> Response[api.Channel]:
    """Send a test notice, once. The channel's `failure` is null if it was accepted."""
    return await ask_runner(gateway, api.TEST_CHANNEL, data, data.site)


@get("/preferences")
async def preferences(gateway: TheGateway) -> api.Preferences:
    """What holds for every device and site."""
    return await gateway.preferences.read()


@patch("/preferences")
async def change_preferences(
    gateway: TheGateway, data: JSONBody[api.PreferencesUpdate]
) -> api.Preferences:
    """Change those that are given."""
    return await gateway.preferences.update(data)


router = Router("/api", route_handlers=[channels, try_channel, preferences, change_preferences])
