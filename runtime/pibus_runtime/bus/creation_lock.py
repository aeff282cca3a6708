"""Taking turns without JetStream, for the one thing that cannot use it: making its streams.

If a cluster of nats-server 2.9.10 gets two requests for one new stream within a few milliseconds,
the stream's copies end up in two Raft groups. It works until a node dies, and then has no quorum.
Services that wait for a cluster's first leader all ask at that same moment.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nats.aio.msg import Msg

from pibus_proto import subjects
from pibus_runtime.bus.client import Bus

_LISTEN_SECONDS = 0.5
_REPEAT_SECONDS = 0.05
_TAKEN = b"0"
"""Below every bid."""


@asynccontextmanager
async def turn(bus: Bus, name: str) -> AsyncIterator[bool]:
    """Whether it is ours: everyone repeats a random bid for a while, and the lowest has it."""
    bid, heard = secrets.token_hex(8).encode(), set[bytes]()

    async def hear(message: Msg) -> None:
        heard.add(message.data)

    async def repeat() -> None:
        while True:
            await bus.publish(subjects.turn(name), bid)
            await asyncio.sleep(_REPEAT_SECONDS)

    subscription = await bus.nats.subscribe(subjects.turn(name), cb=hear)
    repeating = asyncio.create_task(repeat())
    try:
        await asyncio.sleep(_LISTEN_SECONDS)
        await bus.nats.flush()  # a busy process may not have read what has come
        if is_ours := min(heard, default=None) == bid:
            bid = _TAKEN
        yield is_ours
    finally:
        repeating.cancel()
        await bus.unsubscribe(subscription)
