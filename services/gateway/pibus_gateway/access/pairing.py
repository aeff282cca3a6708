"""One-time codes, by which a device signs in without ever seeing the token."""

import re
import secrets
from contextlib import suppress

from msgspec.structs import replace

from pibus_gateway.access.auth import Auth
from pibus_gateway.access.sign_ins import SignIns
from pibus_proto.api.pairing_api import Addresses, Pairing
from pibus_proto.wire import Message, now_ms
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import Conflict

CODE_SECONDS = 600

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_MISREAD = str.maketrans("OIL", "011", "- ")
_CODE = re.compile(f"[{_ALPHABET}]{{12}}")
"""60 bits, and short enough to type into an app on a home screen, which a link cannot reach."""


class _Offer(Message):
    expires: int
    """0 once it is used."""
    by: str | None
    """The sign-in that made it. If that is a lost phone's, the code must end with it."""


def code_in(text: str) -> str | None:
    code = text.upper().translate(_MISREAD)
    return code if _CODE.fullmatch(code) else None


class Pairings:
    """A code is stored by its signature, so it ends when the token is replaced."""

    def __init__(self, bus: Bus, auth: Auth, sign_ins: SignIns, addresses: Addresses) -> None:
        self._offers = Bucket(bus, "pibus_pairings_v1", _Offer, CODE_SECONDS)
        self._auth = auth
        self._sign_ins = sign_ins
        self._addresses = addresses

    async def offer(self, by: str | None = None) -> Pairing:
        groups = ["".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3)]
        offer = _Offer(now_ms() + CODE_SECONDS * 1000, by)
        await self._offers.put(self._key("".join(groups)), offer)
        where = self._addresses
        return Pairing(where.local, where.remote, "-".join(groups), offer.expires)

    async def redeem(self, code: str) -> bool:
        """True once for each code, however many gateways are asked at the same moment."""
        offer, revision = await self._offers.get_revision(self._key(code))
        if offer is None or offer.expires <= now_ms():
            return False
        if offer.by and not await self._sign_ins.find(offer.by):
            return False
        with suppress(Conflict):
            await self._offers.put(self._key(code), replace(offer, expires=0), revision)
            return True
        return False

    def _key(self, code: str) -> str:
        return self._auth.sign(f"pairing {code}")
