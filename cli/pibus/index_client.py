"""Complete answers from the index: that of a running pibus, or else one opened right here."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Protocol, TypeVar

import click
import msgspec

from pibus import bus_client
from pibus.errors import Failure
from pibus.home import Home
from pibus_proto.api import index_api as api
from pibus_proto.errors import Refusal
from pibus_runtime.service.members import members
from pibus_runtime.service.settings import Settings, load
from pibus_runtime.site.indexers import Indexers
from pibus_runtime.site.store import SessionStore

Found = TypeVar("Found", api.SessionList, api.Hits)

_POLL_SECONDS = 0.2


class Index(Protocol):
    async def sessions(self, query: api.ListQuery) -> bytes: ...
    async def search(self, query: api.SearchQuery) -> bytes: ...


def answer(ask: Callable[[Index], Awaitable[Found]], here: bool = False) -> Found:
    """With `here`, only this machine's site is asked."""
    settings = bus_client.with_bus(load(os.environ))

    async def run() -> Found | Refusal:
        opened = _on_bus(settings, here) if settings.nats_url else _on_disk(settings)
        async with opened as index:
            try:
                return await ask(index)
            except Refusal as refusal:
                return refusal  # raised here, it would come out of the index's tasks as a group

    if isinstance(found := asyncio.run(run()), Refusal):
        raise Failure(found.message)
    for site in found.scan.unreachable:
        click.echo(f"Site {site} did not answer, and is left out.", err=True)
    return found


async def sessions(index: Index, query: api.ListQuery) -> api.SessionList:
    return await _after(lambda: index.sessions(query), api.SessionList)


async def hits(index: Index, query: api.SearchQuery) -> api.Hits:
    found = await _after(lambda: index.search(query), api.Hits)
    while found.next and (missing := query.limit - len(found.hits)):
        more = msgspec.structs.replace(query, limit=missing, cursor=found.next)
        page = msgspec.json.decode(await index.search(more), type=api.Hits)
        found.hits, found.next = found.hits + page.hits, page.next
    return found


async def _after(ask: Callable[[], Awaitable[bytes]], kind: type[Found]) -> Found:
    """Ask until a first scan is done."""
    told = False
    while (found := msgspec.json.decode(await ask(), type=kind)).scan.stage != "done":
        if not told:
            click.echo(f"Indexing {found.scan.total} sessions first.", err=True)
            told = True
        await asyncio.sleep(_POLL_SECONDS)
    return found


@asynccontextmanager
async def _on_bus(settings: Settings, here: bool) -> AsyncIterator[Index]:
    async with bus_client.connected(settings) as bus:
        sites = sorted({m.site for m in (await members(bus).items()).values() if m.site})
        yield Indexers(bus, [SessionStore(settings).site] if here and sites[1:] else sites)


@asynccontextmanager
async def _on_disk(settings: Settings) -> AsyncIterator[Index]:
    from pibus_indexer.index import InUse, open_index  # most calls find pibus running

    Home(settings).create()
    try:
        async with open_index(settings) as queries:
            await queries.watcher.scan()
            yield queries
    except InUse:
        raise Failure("Another process has the index. If it is an indexer, set NATS_URL.") from None
