"""JetStream storage: made on first use, and made again if the server has lost it."""

from dataclasses import replace

import msgspec
import nats.errors
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from pibus_proto.wire import Message
from pibus_runtime.bus import Bus

MEMBERS_BUCKET = "pibus_members_v1"

_SECONDS = 5.0
_NO_ROOM = 10047
_WRONG_SEQUENCE = 10071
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


async def replicate(bus: Bus) -> None:
    """After PIBUS_REPLICAS is raised, copy also the buckets that no start provisions."""
    if (copies := bus.settings.pibus_replicas) == 1 or bus.settings.pibus_keep_limits:
        return
    js = bus.nats.jetstream(timeout=_SECONDS)
    for config in [info.config for info in await js.streams_info()]:
        is_ours = (config.name or "").startswith(("pibus_", "KV_pibus_"))
        if is_ours and (config.num_replicas or 1) < copies:
            await js.update_stream(replace(config, num_replicas=copies))


class Stream:
    def __init__(self, bus: Bus, config: api.StreamConfig) -> None:
        self.bus = bus
        self.name = config.name or ""
        self.js = bus.nats.jetstream(timeout=_SECONDS)
        self._config = replace(
            config, num_replicas=bus.settings.pibus_replicas, storage=api.StorageType.FILE
        )

    async def provision(self) -> None:
        """Create the stream, or bring its limits in line with the settings.

        One service that was left at the default must not cost a cluster its copies, so their
        number is never lowered, and a new stream gets as many as the list of members has.
        """
        existing = await self._stored(self.name)
        if existing and self.bus.settings.pibus_keep_limits:
            return
        model = existing or await self._stored(f"KV_{MEMBERS_BUCKET}") or self._config
        copies = max(model.num_replicas or 1, self.bus.settings.pibus_replicas)
        config = replace(self._config, num_replicas=copies)
        while not (existing and _limits(existing) == _limits(config)):
            try:
                await (self.js.update_stream if existing else self.js.add_stream)(config)
            except APIError as error:
                # The server refuses a limit above its free disk.
                if error.err_code != _NO_ROOM or (config.max_bytes or 0) <= _MIN_BYTES:
                    raise
                config = replace(config, max_bytes=(config.max_bytes or 0) // 2)
            else:
                return

    async def _stored(self, name: str) -> api.StreamConfig | None:
        try:
            return (await self.js.stream_info(name)).config
        except NotFoundError:
            return None

    async def append(
        self, subject: str, data: bytes, headers: dict[str, str], after: int | None = None
    ) -> int:
        """Store a message and return its sequence. With `after`, only right after that one."""
        if after is not None:
            headers = {**headers, "Nats-Expected-Last-Subject-Sequence": str(after)}
        try:
            reply = await self.bus.request(subject, data, _SECONDS, headers or None)
        except nats.errors.NoRespondersError:
            if not self.bus.nats.is_connected:
                raise
            await self.provision()
            reply = await self.bus.request(subject, data, _SECONDS, headers or None)
        ack = _ack.decode(reply.data)
        if ack.error is None:
            return ack.seq
        if ack.error.err_code == _WRONG_SEQUENCE:
            raise Conflict
        raise APIError(ack.error.code, ack.error.description, ack.error.err_code)

    async def last(self, subject: str) -> api.RawStreamMsg | None:
        """Ask the stream's leader: a direct get could come from a replica that lags."""
        try:
            return await self.js.get_last_msg(self.name, subject)
        except NotFoundError:
            return None

    async def read(self, subject: str, first: int, last: int) -> list[api.RawStreamMsg]:
        """The subject's messages with sequences from `first` to `last`, less any now trimmed."""
        found: list[api.RawStreamMsg] = []
        while first <= last:
            try:
                message = await self.js.get_msg(self.name, max(first, 1), subject, next=True)
            except NotFoundError:
                break
            found.append(message)
            first = (message.seq or last) + 1
        return found

    async def subjects(self, pattern: str) -> list[str]:
        try:
            info = await self.js.stream_info(self.name, subjects_filter=pattern)
        except NotFoundError:
            return []
        return list(info.state.subjects or ())

    async def purge(self, subject: str) -> None:
        try:
            await self.js.purge_stream(self.name, subject=subject)
        except NotFoundError:
            return
