"""Beginning and ending sign-ins, for every gateway at once.

The bus has the record. A gateway remembers those that it has met, so that they work on through an
outage. It hears of an end at once, and compares with the record for what it did not hear.
"""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from pibus_proto import subjects
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode, now_ms
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.bus.streams import Conflict
from pibus_runtime.retry import retry
from pibus_runtime.sign_ins import SIGN_IN_SECONDS, SignIn, sign_in_bucket
from pibus_runtime.tasks import wait_for

_STORING_SECONDS = 2.0


class SignIns:
    def __init__(self, bus: Bus, token_fingerprint: str) -> None:
        self._bus = bus
        self._token = token_fingerprint
        self._bucket = sign_in_bucket(bus)
        self._known: dict[str, SignIn] = {}
        self._on_end: dict[Callable[[], None], str] = {}

    async def begin(self) -> SignIn:
        return await self._store_new(secrets.token_hex(8))

    async def of_token(self) -> SignIn:
        """Stands for whoever sends the token itself, and ends when that is replaced."""
        return await self._store_new(self._token)

    async def find(self, id_: str) -> SignIn | None:
        """The sign-in, if it is live."""
        if id_ not in self._known:
            if not self._bus.nats.is_connected:
                raise Refusal("unavailable", "The NATS server cannot be reached.")
            if (stored := await self._bucket.get(id_)) is None:
                return None
            self._known.setdefault(id_, stored)  # its end may have been heard meanwhile
        return found if (found := self._known[id_]).is_live else None

    async def end(self, sign_in: SignIn) -> None:
        """It ends here at once, and at the other gateways as soon as the bus is there."""
        ended = replace(sign_in, ended=True)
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
        await asyncio.gather(*(self.end(s) for s in stored if s.is_live and s.token != self._token))

    async def _compare(self) -> None:
        for known in [*self._known.values()]:
            if known.expires <= now_ms():
                self._note_end(known)
            elif stored := await self._bucket.get(known.id):
                if stored.ended:
                    self._note_end(stored)
            else:
                await self._bucket.put(known.id, self._known[known.id], revision=0)

    async def _store_new(self, id_: str) -> SignIn:
        sign_in = SignIn(id_, self._token, now_ms(), now_ms() + SIGN_IN_SECONDS * 1000)
        await self._bucket.put(id_, sign_in)
        self._known[id_] = sign_in
        return sign_in

    def _note_end(self, over: SignIn) -> None:
        self._known[over.id] = over
        for on_end in [call for call, id_ in self._on_end.items() if id_ == over.id]:
            on_end()
