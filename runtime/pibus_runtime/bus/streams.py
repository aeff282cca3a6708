"""JetStream storage: made on first use, and made again if the server has lost it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import TypeVar

import msgspec
from nats.errors import NoRespondersError
from nats.js import api
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

from pibus_proto.wire import Message
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.bus.creation_lock import turn
from pibus_runtime.retry import retry
from pibus_runtime.service.process_log import log

T = TypeVar("T")

MEMBERS_BUCKET = "pibus_members_v1"

_SECONDS = 5.0
_ELECTION_SECONDS = 10.0
"""Nodes notice within nine seconds that a leader is gone."""
_CHANGE_SECONDS = 2.0
_MOST_TURNS = 20
_QUIET_SECONDS = 3.0
_NO_ROOM = 10047
_NO_STREAM = 10059
_WRONG_SEQUENCE = (10071, 10164)
"""The second is a cluster's, from 2.11, while another write to the subject is under way."""
_MIN_BYTES = 2**20


class Conflict(Exception):
    """The subject's last message is not the one that the writer expected."""


class _Failure(Message):
    code: int = 0
    err_code: int = msgspec.field(default=0, name="err_code")
    description: str = ""


class _Ack(Message):
    seq: int = 0
    error: _Failure | None = None


_ack = msgspec.json.Decoder(_Ack)


def _limits(config: api.StreamConfig) -> tuple[object, ...]:
    return config.num_replicas, config.max_age or 0, config.max_bytes or -1


_declared: dict[str, "Stream"] = {}
"""Those that this process has used or means to."""


async def provision_all(bus: Bus) -> None:
    """In a cluster, make this service's streams now: with a node down, none can be made."""

    async def persist(stream: Stream) -> None:
        try:
            await retry(stream.provision, BUS_ERRORS, seconds=_QUIET_SECONDS, pause=1)
        except BUS_ERRORS as error:
            log.warning("a stream is not provisioned yet", stream=stream.name, error=str(error))
            await retry(stream.provision, BUS_ERRORS, pause=1)

    if bus.settings.pibus_replicas > 1:
        await asyncio.gather(*map(persist, _declared.values()))


async def existing_streams(bus: Bus) -> list[api.StreamInfo]:
    """Those of pibus, whichever service made them."""
    found = await bus.nats.jetstream(timeout=_SECONDS).streams_info()
    return [each for each in found if (each.config.name or "").startswith(("pibus_", "KV_pibus_"))]


class Stream:
    def __init__(self, bus: Bus, config: api.StreamConfig) -> None:
        self.bus = bus
        self.name = config.name or ""
        self.js = bus.nats.jetstream(timeout=_SECONDS)
        self._config = replace(
            config, num_replicas=bus.settings.pibus_replicas, storage=api.StorageType.FILE
        )
        _declared[self.name] = self

    async def provision(self) -> None:
        """Create the stream, or bring its limits in line with the settings."""
        for _ in range(_MOST_TURNS):
            if (change := await self._needed_change()) is None:
                return
            if not self.bus.is_clustered:
                await change()
                return
            async with turn(self.bus, self.name) as is_ours:
                if is_ours and (change := await self._needed_change()):
                    with suppress(TimeoutError):  # the reply is often lost; the next look tells
                        await asyncio.wait_for(change(), _CHANGE_SECONDS)
                        return
        raise TimeoutError

    async def _needed_change(self) -> Callable[[], Awaitable[None]] | None:
        """One service that was left at the default must not cost a cluster its copies.

        So their number is never lowered, and a new stream gets as many as the list of members has.
        """
        existing = await self._stored(self.name)
        if existing and self.bus.settings.pibus_keep_limits:
            return None
        model = existing or await self._stored(f"KV_{MEMBERS_BUCKET}") or self._config
        copies = max(model.num_replicas or 1, self.bus.settings.pibus_replicas)
        config = replace(self._config, num_replicas=copies)
        if existing and _limits(existing) == _limits(config):
            return None
        return partial(self._change, config, exists=existing is not None)

    async def _change(self, config: api.StreamConfig, exists: bool) -> None:
        while True:
            try:
                await (self.js.update_stream if exists else self.js.add_stream)(config)
            except APIError as error:
                # The server refuses a limit above its free disk.
                if error.err_code != _NO_ROOM or (config.max_bytes or 0) <= _MIN_BYTES:
                    raise
                config = replace(config, max_bytes=(config.max_bytes or 0) // 2)
            else:
                return

    async def _from_leader(self, ask: Callable[[], Awaitable[T]]) -> T:
        """A request that may be repeated. A cluster drops those that come during an election."""
        if not self.bus.is_clustered:
            return await ask()
        patience = chain((0.25, 0.5, 1, 2), repeat(_SECONDS / 2))

        async def attempt() -> T:
            async with asyncio.timeout(next(patience)):
                return await ask()

        dropped = TimeoutError, ServiceUnavailableError
        return await retry(attempt, dropped, seconds=_ELECTION_SECONDS, failed=self._unless_away)

    async def _look_up(self, ask: Callable[[], Awaitable[T]]) -> T | None:
        """A server that has lost a stream's description finds its messages once it is made."""
        try:
            return await self._from_leader(ask)
        except NotFoundError as error:
            is_lost = error.err_code == _NO_STREAM and not self.bus.is_clustered
            if not is_lost or self.bus.settings.pibus_keep_limits:
                return None
        await self.provision()
        with suppress(NotFoundError):
            return await ask()
        return None

    async def _stored(self, name: str) -> api.StreamConfig | None:
        try:
            return (await self._from_leader(partial(self.js.stream_info, name))).config
        except NotFoundError:
            return None

    async def append(
        self, subject: str, data: bytes, headers: dict[str, str], after: int | None = None
    ) -> int:
        """Store a message and return its sequence. With `after`, only right after that one."""
        if after is not None:
            headers = {**headers, "Nats-Expected-Last-Subject-Sequence": str(after)}
        send = partial(self.bus.request, subject, data, _SECONDS, headers or None)
        try:
            reply = await send()
        except NoRespondersError as error:  # the stream is missing, or has no leader yet
            self._unless_away(error)
            await self.provision()
            reply = await retry(
                send, NoRespondersError, seconds=_ELECTION_SECONDS, failed=self._unless_away
            )
        ack = _ack.decode(reply.data)
        if ack.error is None:
            return ack.seq
        if ack.error.err_code in _WRONG_SEQUENCE:
            raise Conflict
        raise APIError(ack.error.code, ack.error.description, ack.error.err_code)

    async def last(self, subject: str) -> api.RawStreamMsg | None:
        """Ask the stream's leader: a direct get could come from a replica that lags."""
        return await self._look_up(partial(self.js.get_last_msg, self.name, subject))

    async def read(
        self, subject: str, first: int, last: int, most: int | None = None
    ) -> list[api.RawStreamMsg]:
        """The subject's messages with sequences from `first` to `last`, less any now trimmed."""
        found: list[api.RawStreamMsg] = []
        while first <= last and len(found) != most:
            ask = partial(self.js.get_msg, self.name, max(first, 1), subject, next=True)
            if (message := await self._look_up(ask)) is None:
                break
            found.append(message)
            first = (message.seq or last) + 1
        return found

    async def subjects(self, pattern: str) -> list[str]:
        info = await self._look_up(partial(self.js.stream_info, self.name, pattern))
        return list(info.state.subjects or ()) if info else []

    async def purge(self, subject: str) -> None:
        try:
            await self.js.purge_stream(self.name, subject=subject)
        except NotFoundError:
            return

    def _unless_away(self, error: Exception) -> None:
        if not self.bus.nats.is_connected:
            raise error
