"""The private server's store after damage, and what is left in it of removed messages."""

import signal
from contextlib import asynccontextmanager

import pytest
from nats.js.api import StreamConfig

from pibus_indexer.curation import bus_traces
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import Stream
from pibus_runtime.nats_files.blocks import BlockFile, stream_folders
from pibus_runtime.service.settings import load
from tests.support.damage import zero_tail


@asynccontextmanager
async def connected(server):
    bus = Bus(load({"NATS_URL": server.url, "PIBUS_HOME": str(server.folder)}))
    await bus.connect()
    try:
        yield bus
    finally:
        await bus.close()


def zero_middle(path):
    data = path.read_bytes()
    half = len(data) // 2
    path.write_bytes((data[:half] + bytes(100) + data[half + 100 :])[: len(data)])


DAMAGE = {
    "tail": zero_tail,
    "byte": lambda path: zero_tail(path, 1),
    "middle": zero_middle,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "zeroed": lambda path: zero_tail(path, 2**30),
    "empty": lambda path: path.write_bytes(b""),
}


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
async def test_a_damaged_bucket_loses_only_the_damaged_records(nats_server, end):
    files = (
        "msgs/*.blk",
        "msgs/*.idx",
        "msgs/*.fss",
        "msgs/*.db",
        "meta.inf",
        "meta.sum",
        "**/*.*",
    )
    cases = {f"{n}-{how}": (file, how) for n, file in enumerate(files) for how in DAMAGE}
    values = {f"k{n}": f"{n} " * 60 for n in range(10)}
    async with connected(nats_server) as bus:
        for name in cases:
            bucket = Bucket(bus, name, str, 3600)
            for key in ("k0", "gone", "k1"):
                await bucket.put(key, "old")
            await bucket.delete("k1")
            await bucket.put("k1", "anew", 0)
            await bucket.delete("gone")
            for key, value in values.items():
                await bucket.put(key, value)
    nats_server.kill(end)
    for stream in stream_folders(nats_server.store):
        pattern, how = cases[stream.name.removeprefix("KV_")]
        for file in stream.glob(pattern):
            DAMAGE[how](file)
    nats_server.start()
    async with connected(nats_server) as bus:
        for name, (pattern, how) in cases.items():
            bucket = Bucket(bus, name, str, 3600)
            found = await bucket.items()
            may_lose = {"zeroed": 10, "empty": 10, "middle": 2}.get(how, 1)
            assert found.items() <= values.items(), name
            assert len(found) >= 10 - may_lose * pattern.endswith(("blk", "*")), name
            for key in ("k0", "k9", "new"):
                await bucket.put(key, "after", (await bucket.get_revision(key))[1])
            assert await bucket.items() == found | dict.fromkeys(("k0", "k9", "new"), "after"), name


async def test_the_checksum_is_the_servers_for_every_length(nats_server):
    async with connected(nats_server) as bus:
        bucket = Bucket(bus, "sums", str)
        for size in range(70):
            await bucket.put(f"k{size}", "é"[: size % 2] + "x" * size, 0 if size % 3 else None)
    nats_server.kill(signal.SIGINT)
    [path] = nats_server.store.rglob("*.blk")
    block = BlockFile(path, path.read_bytes())
    assert [block.is_sound(message) for message in block.messages()] == [True] * 70


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
async def test_overwriting_removed_messages_harms_no_other(nats_server, end):
    config = StreamConfig(name="pibus_some", subjects=["some.*"], max_bytes=120_000)
    names = [*["kept", "gone", "gone"] * 10, *["gone"] * 40, *["kept", "gone"] * 15]

    async def kept(bus):
        return [message.data for message in await Stream(bus, config).read("some.*", 1, 1000)]

    async with connected(nats_server) as bus:
        for name in names:
            await Stream(bus, config).append(f"some.{name}", name.encode() * 250, {"A": name})
        await bus_traces.purge(bus, "gone")
        await bus_traces.overwrite_removed(bus, "gone")
        blocks = [block.read_bytes() for block in nats_server.store.rglob("*.blk")]
        assert (len(blocks) > 2, b"gone" in b"".join(blocks)) == (True, False)
        assert await kept(bus) == [b"kept" * 250] * 25
    nats_server.kill(end)
    async with connected(nats_server.start()) as bus:
        await Stream(bus, config).append("some.kept", b"kept" * 250, {})
        assert await kept(bus) == [b"kept" * 250] * 26
