"""JetStream storage: made on first use, and made again if the server has lost it."""

from dataclasses import replace

import msgspec
import nats.errors
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from pibus_proto.wire import Message
from pibus_runtime.bus import Bus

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


class Stream:
    def __init__(self, bus: Bus, config: api.StreamConfig) -> None:
        self.bus = bus
        self.name = config.name or ""
        self.js = bus.nats.jetstream(timeout=_SECONDS)
        self._config = replace(
            config, num_replicas=bus.settings.pibus_replicas, storage=api.StorageType.FILE
        )

    async def provision(self) -> None:
        """Create the stream, or bring its limits in line with the settings."""
        config = self._config
        while True:
            try:
                try:
                    await self.js.update_stream(config)
                except NotFoundError:
                    await self.js.add_stream(config)
            except APIError as error:
                # The server refuses a limit above its free disk.
                if error.err_code != _NO_ROOM or (config.max_bytes or 0) <= _MIN_BYTES:
                    raise
                config = replace(config, max_bytes=(config.max_bytes or 0) // 2)
            else:
                return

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
