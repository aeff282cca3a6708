"""Pairing a device, and the list of those that are signed in."""

from typing import Annotated, Any

import segno
from litestar import Request, delete, get, post, put
from litestar.params import JSONBody
from msgspec import Meta
from msgspec.structs import asdict

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.parameters import Text
from pibus_gateway.routes.replies import Done
from pibus_proto.api import pairing_api as api
from pibus_proto.wire import Message
from pibus_runtime.sign_ins import SignIn


class PairRequest(Message):
    url: Annotated[str, Meta(pattern=r"^https?://[!-\"$-~]+$", max_length=300)] | None = None
    """Where the new device reaches pibus, if the caller knows that better than the gateway."""


class PairingLink(api.Pairing):
    link: str
    qr: str
    """The link's QR code, as a `data:` address."""


@post("/api/devices/pair", status_code=200)
async def pair(
    request: Request[Any, SignIn | None, Any],
    gateway: TheGateway,
    data: JSONBody[PairRequest],
) -> PairingLink:
    """A code that signs one device in, once, within ten minutes."""
    pairing = await gateway.pairings.offer(request.auth.id if request.auth else None)
    link = pairing.link_at(data.url)
    qr = segno.make_qr(link, error="l").svg_data_uri(light="#fff", omitsize=True)
    return PairingLink(**asdict(pairing), link=link, qr=qr)


@get("/api/devices")
async def devices(request: Request[Any, SignIn | None, Any], gateway: TheGateway) -> api.DeviceList:
    """The browsers that are signed in, last used first."""
    return await gateway.sign_ins.devices(request.auth.id if request.auth else None)


@put("/api/devices")
async def rename_device(gateway: TheGateway, data: JSONBody[api.DeviceName]) -> Done:
    """Give a device another name."""
    await gateway.sign_ins.rename(data.id, data.name.strip())
    return Done()


@delete("/api/devices", status_code=200)
async def revoke(gateway: TheGateway, id: Text) -> Done:  # noqa: A002
    """End a device's sign-in. Its browser erases what it holds of pibus when it next connects."""
    await gateway.sign_ins.revoke(id)
    return Done()
