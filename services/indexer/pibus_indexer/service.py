"""The indexer's process: an index that follows the store, on the bus."""

import asyncio
from contextlib import suppress

from pibus_indexer.curation.handlers import CurationHandlers
from pibus_indexer.follow.catalog import IndexedFile
from pibus_indexer.index import InUse, open_index, running
from pibus_indexer.queries.handlers import QueryHandlers
from pibus_indexer.queries.listing import Listing
from pibus_proto import subjects
from pibus_proto.api import runner_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FileQuery
from pibus_proto.errors import Refusal
from pibus_proto.notices import Activity, AgentChanged, FileChanged
from pibus_proto.wire import encode
from pibus_runtime.bus.client import BUS_ERRORS, RESTART_SECONDS, Bus
from pibus_runtime.retry import retry
from pibus_runtime.service.members import members
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log
from pibus_runtime.site.attention import AttentionStore
from pibus_runtime.site.service import Site, refuse_another_disk
from pibus_runtime.site.store import SessionStore, written_since
from pibus_runtime.tasks import wait_for

_RETRY_SECONDS = 0.2


async def serve(service: Service) -> None:
    await refuse_another_disk(service.bus, SessionStore(service.settings))
    while not service.stopping.is_set():
        try:
            async with open_index(service.settings) as queries:
                await _serve(service, queries)
        except InUse:
            # A second indexer on one index stands by until the first is gone.
            await wait_for(service.stopping, _RETRY_SECONDS)


async def _serve(service: Service, queries: QueryHandlers) -> None:
    bus, site = service.bus, Site(service.bus, queries.store)
    name, listing, watcher = queries.store.site, queries.listing, queries.watcher
    curation = CurationHandlers(bus, site, queries)

    def file_changed(path: str, indexed: IndexedFile | None) -> None:
        subject = subjects.file_changed(queries.session_files.key(path))
        watcher.tasks.spawn(bus.publish(subject, encode(FileChanged(path))))
        if indexed and (row := listing.rows.get(path)) and row.state == "interrupted":
            bus.tasks.spawn(_review(bus, name, path))

    def agent_changed(notice: AgentChanged) -> None:
        if notice.site == name:
            listing.set_state(notice.file, notice.activity)

    queries.session_files.listeners.append(file_changed)
    await bus.listen(subjects.notice("agent_changed"), AgentChanged, agent_changed)
    marks_known = asyncio.Event()
    async with running(
        watcher.watch(),
        watcher.keep_scanning(service.settings.pibus_scan_ms / 1000),
        listing.announce(bus),
        queries.progress.announce(bus, name),
        _keep_informed(bus, name, listing, curation, marks_known),
    ):
        await watcher.scan()
        while not await wait_for(marks_known, _RETRY_SECONDS):
            if service.stopping.is_set():
                return
        await site.serve()
        await queries.serve(bus, site)
        await curation.serve()
        service.ready(name)
        bus.tasks.spawn(_review_all(bus, name))
        await service.stopping.wait()
        await bus.tasks.close()  # answers under way, before the index closes


async def _review(bus: Bus, site: str, file: str) -> None:
    """Have a runner look whether an interrupted session has gone on in a terminal."""
    try:
        await bus.call(runner_api.RECOVER, site, FileQuery(file), patience=RESTART_SECONDS)
    except Refusal as refusal:
        log.debug("an interruption was not reviewed", cause=refusal.message)


async def _review_all(bus: Bus, site: str) -> None:
    with suppress(*BUS_ERRORS):  # then each is reviewed when its file changes or it is used
        for attention in await AttentionStore(bus).of_site(site):
            if attention.reason == "interrupted" and written_since(attention.file, attention.at):
                await _review(bus, site, attention.file)


async def _keep_informed(
    bus: Bus, site: str, listing: Listing, curation: CurationHandlers, marks_known: asyncio.Event
) -> None:
    """Read the marks and the agents' states at the start, and again after each outage."""

    async def read() -> None:
        reconnected.clear()
        await curation.load_marks()
        marks_known.set()
        listing.set_states(await _states(bus, site))

    reconnected = asyncio.Event()
    bus.on_reconnect.add(reconnected.set)
    while True:
        await retry(read, BUS_ERRORS, pause=_RETRY_SECONDS)
        await reconnected.wait()


async def _states(bus: Bus, site: str) -> dict[str, Activity]:
    states: dict[str, Activity] = {}
    for member in (await members(bus).items()).values():
        if member.role == "runner" and member.site == site:
            try:
                found = await bus.call(runner_api.AGENTS, member.id, Empty(), patience=1)
            except Refusal:
                continue  # It died, and its agents with it.
            states |= {agent.file: agent.activity for agent in found.agents}
    # Read last: a runner that starts meanwhile records the runs of the one that died.
    for attention in await AttentionStore(bus).of_site(site):
        if attention.reason == "interrupted":
            states.setdefault(attention.file, "interrupted")
    return states
