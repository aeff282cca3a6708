"""The ways that notices take, and the preferences that all devices share."""

from litestar import get, patch
from litestar.params import JSONBody

from pibus_gateway.context import TheGateway
from pibus_proto.api import notify_api as api


@get("/api/preferences")
async def preferences(gateway: TheGateway) -> api.Preferences:
    """What holds for every device and site."""
    return await gateway.preferences.read()


@patch("/api/preferences")
async def change_preferences(
    gateway: TheGateway, data: JSONBody[api.PreferencesUpdate]
) -> api.Preferences:
    """Change those that are given."""
    return await gateway.preferences.update(data)
