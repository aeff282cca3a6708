"""What any gateway answers about the devices that are signed in."""

from typing import Annotated

from msgspec import Meta

from pibus_proto.api.methods import Empty, Method
from pibus_proto.wire import Message

ANY_GATEWAY = "gateway"

DeviceId = Annotated[str, Meta(min_length=1, max_length=64)]


class SignedInDevice(Message):
    id: str
    name: str
    signed_in_at: int
    used_at: int
    current: bool
    """It is the one that asks."""


class DeviceList(Message):
    devices: list[SignedInDevice]


class DeviceQuery(Message):
    id: DeviceId


class DeviceName(DeviceQuery):
    name: Annotated[str, Meta(pattern=r"\S", max_length=80)]


class Addresses(Message):
    """Where a browser reaches pibus: on its machine, and from other devices, best first."""

    local: str
    remote: list[str]


class Pairing(Addresses):
    """A code that signs one device in, once."""

    code: str
    expires: int

    def link_at(self, url: str | None = None) -> str:
        return f"{(url or [*self.remote, self.local][0]).rstrip('/')}/#pair={self.code}"


ADDRESSES = Method("service", "addresses", Empty, Addresses, "gateway")
PAIR = Method("service", "pair", Empty, Pairing, "gateway")
DEVICES = Method("service", "devices", Empty, DeviceList, "gateway")
REVOKE = Method("service", "revoke", DeviceQuery, Empty, "gateway")
