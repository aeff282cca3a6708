"""Reaching the bus from a command: the one in NATS_URL, or that of this home's running pibus."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from pibus.errors import Failure
from pibus.home import Home
from pibus.supervise.nats_server import OUTSIDE_ACCESS
from pibus_runtime.bus.client import BUS_ERRORS, NO_JETSTREAM, Bus, lacks_jetstream
from pibus_runtime.service.settings import Settings, load

_CONNECT_SECONDS = 5.0


def with_bus(settings: Settings) -> Settings:
    """The settings with the running pibus's bus, if they name none."""
    if settings.nats_url or not (run := Home(settings).running()):
        return settings
    theirs = load(run.bus)
    fields = [name.lower() for name in ("NATS_URL", *OUTSIDE_ACCESS)]
    return replace(settings, **{field: getattr(theirs, field) for field in fields})


@asynccontextmanager
async def connected(settings: Settings) -> AsyncIterator[Bus]:
    bus = Bus(settings)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            await bus.connect()
        yield bus
    except BrokenPipeError:
        raise  # the reader of our output has left
    except BUS_ERRORS as error:
        if lacks_jetstream(error):
            raise Failure(NO_JETSTREAM) from None
        cause = bus.nats.last_error or error
        raise Failure(f"The NATS server cannot be reached: {cause or 'no answer'}.") from None
    finally:
        await bus.close()
