"""How the user is told: the ways that a notice takes, and what all devices agree on."""

from typing import Annotated, Literal

from msgspec import Meta

from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.workspace_api import SiteId
from pibus_proto.notices import Announcement
from pibus_proto.wire import Message


class Preferences(Message):
    private_notices: bool = False
    """A notice says only that something happened: no title, project, answer or question."""
    auto_name: bool = False
    """A session without a name gets one from its model after its first answer."""


class PreferencesUpdate(Message):
    private_notices: bool | None = None
    auto_name: bool | None = None


class PreferencesChanged(Announcement, tag="preferences_changed"):
    pass


class ChannelFailure(Message):
    at: int
    reason: str


class Channel(Message):
    id: str
    kind: Literal["push", "apprise"]
    name: str
    """A device's name, or the scheme of an Apprise address: the rest of one holds secrets."""
    failure: ChannelFailure | None
    """That of the last notice, if it was not delivered."""


class ChannelList(Message):
    channels: list[Channel]


class ChannelQuery(Message):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{20}$", max_length=20)]
    site: SiteId = None


CHANNELS = Method("site", "channels", Empty, ChannelList, "runner")
TEST_CHANNEL = Method("site", "test_channel", ChannelQuery, Channel, "runner")
