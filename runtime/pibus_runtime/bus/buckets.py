"""Typed key-value buckets. A bucket's name ends in the version of its format."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

import msgspec
from nats.js import api

from pibus_proto.wire import encode
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import Conflict, Stream
from pibus_runtime.retry import retry

T = TypeVar("T")

_READS_AT_ONCE = 64


class Bucket(Generic[T]):
    """A JetStream key-value bucket. Keys are subject tokens; a value is at most 512 KB."""

    def __init__(self, bus: Bus, name: str, kind: type[T], ttl_seconds: float = 0) -> None:
        self._prefix = f"$KV.{name}."
        self._decoder = msgspec.json.Decoder(kind)
        self._stream = Stream(
            bus,
            api.StreamConfig(
                name=f"KV_{name}",
                subjects=[f"{self._prefix}>"],
                max_msgs_per_subject=1,
                max_age=ttl_seconds,
                duplicate_window=min(ttl_seconds or 1, 1),
                discard=api.DiscardPolicy.NEW,
                allow_rollup_hdrs=True,
                deny_delete=True,
            ),
        )

    async def provision(self) -> None:
        await self._stream.provision()

    async def get(self, key: str) -> T | None:
        return (await self.get_revision(key))[0]

    async def get_revision(self, key: str) -> tuple[T | None, int]:
        message = await self._stream.last(self._prefix + key)
        if message is None:
            return None, 0
        return self._decoder.decode(message.data) if message.data else None, message.seq or 0

    async def put(self, key: str, value: T, revision: int | None = None) -> None:
        """With `revision`, raise `Conflict` unless that is still the key's; 0 means no key."""
        append = partial(self._stream.append, self._prefix + key, encode(value), {})
        try:
            await append(revision)
        except Conflict:
            last = None if revision else await self._stream.last(self._prefix + key)
            if last is None or last.data:
                raise
            await append(last.seq)  # the key was deleted

    async def update(self, key: str, change: Callable[[T | None], T]) -> tuple[T | None, T]:
        """Change a value that others write too. Return the old and the new, which may be equal."""

        async def attempt() -> tuple[T | None, T]:
            old, revision = await self.get_revision(key)
            if (new := change(old)) != old:
                await self.put(key, new, revision)
            return old, new

        return await retry(attempt, Conflict, pause=0)

    async def delete(self, key: str) -> None:
        """`key` may be a pattern."""
        if {"*", ">"} & set(key.split(".")):
            await self._stream.purge(self._prefix + key)
        else:  # After a purge, a server that rebuilds its index can bring an old value back.
            await self._stream.append(self._prefix + key, b"", {})

    async def items(self, pattern: str = ">") -> dict[str, T]:
        subjects = await self._stream.subjects(self._prefix + pattern)
        keys = [subject.removeprefix(self._prefix) for subject in subjects]
        found: dict[str, T] = {}
        for start in range(0, len(keys), _READS_AT_ONCE):
            some = keys[start : start + _READS_AT_ONCE]
            values = await asyncio.gather(*map(self.get, some))
            found |= {k: v for k, v in zip(some, values, strict=True) if v is not None}
        return found
