"""The connection to NATS, where a whole pibus cannot show the moment that matters."""

import asyncio

import pytest

from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import Conflict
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


async def test_a_write_that_meets_another_under_way_is_a_conflict(nats_server):
    bus = Bus(load({"NATS_URL": nats_server.url}))
    await bus.connect()

    async def as_a_cluster_of_2_11(message):
        await message.respond(
            b'{"error":{"code":400,"err_code":10164,"description":"wrong last sequence"},"seq":0}'
        )

    await bus.nats.subscribe("$KV.drafts.>", cb=as_a_cluster_of_2_11)
    with pytest.raises(Conflict):
        await Bucket(bus, "drafts", str).put("key", "text", 1)
    await bus.close()
