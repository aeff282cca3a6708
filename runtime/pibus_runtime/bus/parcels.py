"""Requests and replies larger than a NATS message.

The sender keeps the body and names a subject, from which the receiver pulls it piece by piece.
Pulling needs no flow control and works with queue groups, which would scatter pushed pieces.
"""

import asyncio

from nats.aio.client import Client
from nats.aio.msg import Msg

CHUNK_BYTES = 512 * 2**10
"""Half of NATS's default `max_payload`. Going over that closes the connection for good."""

_PARCEL = "Pibus-Parcel"
_PULL_SECONDS = 10.0
_KEEP_SECONDS = 60.0


class Parcels:
    def __init__(self, nats: Client) -> None:
        self._nats = nats
        self._bodies: dict[str, bytes] = {}
        self._inbox = ""
        self._count = 0

    async def pack(self, body: bytes) -> tuple[bytes, dict[str, str] | None]:
        """Return the payload and headers of a message that stands for `body`."""
        if len(body) <= CHUNK_BYTES:
            return body, None
        if not self._inbox:
            self._inbox = self._nats.new_inbox()
            await self._nats.subscribe(f"{self._inbox}.*", cb=self._hand_over)
        self._count += 1
        subject = f"{self._inbox}.{self._count}"
        self._bodies[subject] = body
        asyncio.get_running_loop().call_later(_KEEP_SECONDS, self._bodies.pop, subject, None)
        return body[:CHUNK_BYTES], {_PARCEL: f"{subject} {len(body)}"}

    def drop(self, headers: dict[str, str] | None) -> None:
        """Nobody will pull what `pack` gave these headers for."""
        if headers:
            self._bodies.pop(headers[_PARCEL].split()[0], None)

    async def unpack(self, message: Msg) -> bytes:
        if not message.headers or _PARCEL not in message.headers:
            return message.data
        subject, size = message.headers[_PARCEL].split()
        pieces = [message.data]
        for offset in range(CHUNK_BYTES, int(size), CHUNK_BYTES):
            piece = await self._nats.request(subject, b"%d" % offset, _PULL_SECONDS)
            pieces.append(piece.data)
        return b"".join(pieces)

    async def _hand_over(self, message: Msg) -> None:
        if (body := self._bodies.get(message.subject)) is None:
            return
        start = int(message.data)
        if start + CHUNK_BYTES >= len(body):
            del self._bodies[message.subject]
        await self._nats.publish(message.reply, body[start : start + CHUNK_BYTES])
