"""Pins and the archive. They exist nowhere else, so they live in a bucket and not in the index."""

from pibus_proto.wire import Message
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus


class Mark(Message):
    pinned: bool = False
    archived: bool = False


class Marks:
    """The marks of one site's sessions, by key."""

    def __init__(self, bus: Bus, site: str) -> None:
        self._bucket = Bucket(bus, "pibus_marks_v1", Mark)
        self._prefix = f"{site}."

    async def all(self) -> dict[str, Mark]:
        found = await self._bucket.items(f"{self._prefix}*")
        return {name.removeprefix(self._prefix): mark for name, mark in found.items()}

    async def put(self, key: str, mark: Mark) -> None:
        if mark == Mark():
            await self._bucket.delete(self._prefix + key)
        else:
            await self._bucket.put(self._prefix + key, mark)
