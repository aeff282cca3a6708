"""The connection to NATS, where a whole pibus cannot show the moment that matters."""

import asyncio

from pibus_runtime.bus.client import Bus
from pibus_runtime.service.settings import load


async def test_connecting_can_be_cancelled_at_any_step(nats_server):
    settings = load({"NATS_URL": f"nats://wrong@127.0.0.1:{nats_server.port}"})
    for steps in range(60):
        bus = Bus(settings)
        connecting = asyncio.create_task(bus.connect())
        for _ in range(steps):
            await asyncio.sleep(0)
        connecting.cancel()
        await asyncio.wait([connecting], timeout=10)
        assert connecting.cancelled(), f"still connecting when cancelled after {steps} steps"
        await bus.close()
