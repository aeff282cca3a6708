"""Reaching the bus from a command: the one in NATS_URL, or that of this home's running pibus."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from pibus.errors import Failure
from pibus.home import Home
from pibus.nats_server import OUTSIDE_ACCESS
from pibus_runtime.bus import BUS_ERRORS, Bus
from pibus_runtime.settings import Settings

_CONNECT_SECONDS = 5.0


def with_bus(settings: Settings) -> Settings:
    """The settings with the private server's address, if they name none and pibus runs."""
    if settings.nats_url or not (run := Home(settings).running()):
        return settings
    if "nats" not in [service.name for service in run.services]:
        raise Failure("This pibus uses an outside NATS server. Set NATS_URL as it is set there.")
    url = (settings.home / "nats.url").read_text().strip()
    return replace(settings, nats_url=(url,), **{name.lower(): "" for name in OUTSIDE_ACCESS})


@asynccontextmanager
async def connected(settings: Settings) -> AsyncIterator[Bus]:
    bus = Bus(settings)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            await bus.connect()
        yield bus
    except BUS_ERRORS as error:
        cause = bus.nats.last_error or error
        raise Failure(f"The NATS server cannot be reached: {cause or 'no answer'}.") from None
    finally:
        await bus.close()
