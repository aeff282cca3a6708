"""The link, which puts terminals' pi processes on the bus."""

from pibus_proto.api.methods import Empty, Method
from pibus_proto.wire import Message


class LinkStatus(Message):
    installed: bool
    folder: str
    """Where it is, or would be, in pi's folder."""
    command: list[str]
    """What starts a linked pi on that machine."""


STATUS = Method("site", "link_status", Empty, LinkStatus, "runner")
INSTALL = Method("site", "link_install", Empty, LinkStatus, "runner")
UNINSTALL = Method("site", "link_uninstall", Empty, LinkStatus, "runner")
