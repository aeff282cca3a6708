"""Beginning and ending sign-ins, for every gateway at once.

The bus has the record. A gateway remembers those that it has met, so that they work on through an
outage. It hears of an end at once, and compares with the record for what it did not hear.
"""

import asyncio
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from pibus_proto import subjects
from pibus_proto.api.pairing_api import DeviceList, SignedInDevice
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode, now_ms
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.bus.streams import Conflict
from pibus_runtime.retry import retry
from pibus_runtime.sign_ins import SIGN_IN_SECONDS, Ending, SignIn, sign_in_bucket
from pibus_runtime.tasks import wait_for

_ID = re.compile("[0-9a-f]{16}")
_STORING_SECONDS = 2.0
_USE_STORED_EVERY_MS = 60_000


class SignIns:
    def __init__(self, bus: Bus, token_fingerprint: str) -> None:
        self._bus = bus
        self._token = token_fingerprint
        self._bucket = sign_in_bucket(bus)
        self._known: dict[str, SignIn] = {}
        self._on_end: dict[Callable[[], None], str] = {}

    async def begin(self, name: str = "") -> SignIn:
        return await self._store_new(secrets.token_hex(8), name)

    async def of_token(self) -> SignIn:
        """Stands for whoever sends the token itself, and ends when that is replaced."""
        return await self._store_new(self._token, "")

    async def find(self, id_: str) -> SignIn | None:
        """The sign-in, if it is live."""
        if id_ not in self._known:
            if not self._bus.nats.is_connected:
                raise Refusal("unavailable", "The NATS server cannot be reached.")
            if (stored := await self._bucket.get(id_)) is None:
                return None
            self._known.setdefault(id_, stored)  # its end may have been heard meanwhile
        return found if (found := self._known[id_]).is_live else None

    def was_revoked(self, id_: str) -> bool:
        """Of one that `find` has just refused."""
        return id_ in self._known and self._known[id_].ended == "revoked"

    async def devices(self, current: str | None = None) -> DeviceList:
        found = []
        for stored in (await self._bucket.items()).values():
            known = self._known.get(stored.id, stored)
            if stored.is_live and known.is_live and stored.id != self._token:
                used = max(stored.used, known.used)
                found.append(
                    SignedInDevice(stored.id, stored.name, stored.at, used, stored.id == current)
                )
        return DeviceList(sorted(found, key=lambda device: -device.used_at))

    async def rename(self, id_: str, name: str) -> None:
        async def attempt() -> None:
            stored, revision = await self._device(id_)
            await self._bucket.put(id_, replace(stored, name=name), revision)

        await retry(attempt, Conflict, pause=0)

    async def revoke(self, id_: str) -> None:
        await self.end((await self._device(id_))[0], "revoked")

    async def end(self, sign_in: SignIn, why: Ending = "signed_out") -> None:
        """It ends here at once, and at the other gateways as soon as the bus is there."""
        ended = replace(sign_in, ended=why)
        self._note_end(ended)

        async def store() -> None:
            await self._bucket.put(ended.id, ended)
            await self._bus.publish(subjects.SIGN_IN_ENDED, encode(ended))

        storing = self._bus.tasks.spawn(retry(store, BUS_ERRORS))
        await asyncio.wait([storing], timeout=_STORING_SECONDS)

    @contextmanager
    def watching(self, id_: str, on_end: Callable[[], None]) -> Iterator[None]:
        self._on_end[on_end] = id_
        try:
            yield
        finally:
            del self._on_end[on_end]

    async def follow(self) -> None:
        """Stay in step with the record, until cancelled."""
        reconnected = asyncio.Event()
        self._bus.on_reconnect.add(reconnected.set)
        await self._bus.listen(subjects.SIGN_IN_ENDED, SignIn, self._note_end)
        await retry(self._end_those_of_other_tokens, BUS_ERRORS)
        while True:
            await wait_for(reconnected, self._bus.settings.pibus_lease_ms / 1000)
            reconnected.clear()
            await retry(self._compare, (Conflict, *BUS_ERRORS))

    async def _end_those_of_other_tokens(self) -> None:
        """Their cookies are refused anyway, but runners know no token and would go on pushing."""
        stored = (await self._bucket.items()).values()
        others = [each for each in stored if each.is_live and each.token != self._token]
        await asyncio.gather(*(self.end(each, "token_replaced") for each in others))

    async def _device(self, id_: str) -> tuple[SignIn, int]:
        stored, revision = await self._bucket.get_revision(id_) if _ID.fullmatch(id_) else (None, 0)
        if stored is None or not stored.is_live:
            raise Refusal("not_found", "No such device is signed in.")
        return stored, revision

    async def _compare(self) -> None:
        for known in [*self._known.values()]:
            if known.expires <= now_ms():
                self._note_end(known)
                continue
            stored, revision = await self._bucket.get_revision(known.id)
            if stored is None:
                await self._bucket.put(known.id, self._known[known.id], revision=0)
            elif stored.ended:
                self._note_end(stored)
            else:
                known.name = stored.name
                if known.used > stored.used + _USE_STORED_EVERY_MS:
                    await self._bucket.put(known.id, replace(stored, used=known.used), revision)

    async def _store_new(self, id_: str, name: str) -> SignIn:
        now = now_ms()
        sign_in = SignIn(id_, self._token, now, now + SIGN_IN_SECONDS * 1000, name, now)
        await self._bucket.put(id_, sign_in)
        self._known[id_] = sign_in
        return sign_in

    def _note_end(self, over: SignIn) -> None:
        self._known[over.id] = over
        for on_end in [call for call, id_ in self._on_end.items() if id_ == over.id]:
            on_end()
