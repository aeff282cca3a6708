"""The runner service: its requests, its housekeeping and its drain."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

from nats.aio.subscription import Subscription

from pibus_proto import subjects
from pibus_proto.api import link_api, workspace_api
from pibus_proto.api import runner_api as api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FileQuery, FolderQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.notices import FileChanged
from pibus_proto.wire import encode
from pibus_runner.commands.dispatcher import CommandDispatcher
from pibus_runner.commands.moves import Moves
from pibus_runner.commands.queries import Queries
from pibus_runner.commands.receipts import Receipts
from pibus_runner.commands.reloads import Reloads
from pibus_runner.commands.restores import Restores
from pibus_runner.commands.table import make_table
from pibus_runner.link import install
from pibus_runner.link.server import LinkServer
from pibus_runner.notify.notifier import Notifier
from pibus_runner.notify.service import serve_notices
from pibus_runner.pi import pipes
from pibus_runner.pi.connection import PiGone
from pibus_runner.pi.launcher import Launcher
from pibus_runner.pi.spares import Spares
from pibus_runner.pi_config.service import serve_pi_config
from pibus_runner.pool.overview import agent_list, load, measure
from pibus_runner.pool.ownership import OwnedElsewhere
from pibus_runner.pool.pool import Pool, at_rest
from pibus_runner.projects.scopes import Scopes
from pibus_runner.projects.service import serve_projects
from pibus_runner.projects.snapshots.recorder import TurnRecorder
from pibus_runner.projects.snapshots.store import Snapshots
from pibus_runner.session.compaction_relay import CompactionRelay
from pibus_runner.session.extension_relay import relay_extensions
from pibus_runner.session.life_cycle import AgentIs
from pibus_runner.session.log_writer import Fenced
from pibus_runner.session.naming import name_after_first_answer
from pibus_runner.session.session import Session
from pibus_runner.site_requests import SiteRequests
from pibus_runner.terminals.service import Terminals
from pibus_runtime.bus.client import BUS_ERRORS
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log
from pibus_runtime.site.service import Site, refuse_another_disk
from pibus_runtime.site.store import SessionStore
from pibus_runtime.tasks import wait_for

_TEND_SECONDS = 0.2
_KEEP_SECONDS = 0.5
_FIRST_SPARE_SECONDS = 4.0  # after the other services' start, and a first scan of usual size
_SWEEP_SECONDS = 3.0
_STOP_SECONDS = 8.0
_STORE_SECONDS = 1.0


async def serve(service: Service, pi: list[str]) -> None:
    """`pi` is the command line that starts pi."""
    runner = Runner(service, pi)
    await runner.start()
    await service.stopping.wait()
    await runner.drain()


class Runner:
    def __init__(self, service: Service, pi: list[str]) -> None:
        self.service, self.bus, settings = service, service.bus, service.settings
        self.store = SessionStore(settings)
        self.site = Site(self.bus, self.store)
        self.pi = pi
        self.launcher = Launcher(pi, self.store)
        self.spares = Spares(
            self.launcher, settings.pibus_spare_agents, settings.idle_timeout_ms / 1000
        )
        self.pool = Pool(service, self.site, self.spares, self._serve_session)
        self.link = LinkServer(self.pool, self.site)
        self.terminals = Terminals(service, self.store, pi)
        self.receipts = Receipts(self.bus)
        self.snapshots = Snapshots(self.store, settings.home, self._may_be_at_work)
        self.reloads = Reloads(self.spares, self.pool.sessions)
        table = make_table(
            Queries(self.pool.registry.log, self.spares, self.store.default_cwd),
            Moves(self.site, self.launcher, self.spares, self.pool),
            Restores(self.snapshots, Scopes(self.store, self.snapshots), self.pool.sessions),
            self.reloads,
        )
        self.dispatcher = CommandDispatcher(service, self.pool, self.receipts, table)
        self.notifier = Notifier(self.bus, self.store.site)
        measure(self.pool)
        self._new_work = SiteRequests(self.bus, self.store.site)
        self._swept = asyncio.Event()

    async def start(self) -> None:
        bus, site, runner = self.bus, self.store.site, self.service.id
        await refuse_another_disk(bus, self.store)
        with suppress(*BUS_ERRORS):  # then each is made on its first use
            await self.pool.registry.provision()
            await self.receipts.bucket.provision()
            await self.site.reservations.provision()
        await self.site.serve()
        await bus.listen(subjects.PRESENCE, api.Presence, self.pool.tabs.report)
        await bus.serve(api.WAIT, runner, self.dispatcher.wait)
        await bus.serve(api.AGENTS, runner, self._agents)
        await bus.serve(workspace_api.RETIRE, runner, self._retire)
        requests = self._new_work
        await serve_projects(requests, self.store, self.snapshots)
        await serve_pi_config(requests, self.service, self.store, self.spares, self.pi)
        await self.terminals.serve(requests)
        await serve_notices(requests, self.notifier)
        await requests.serve(link_api.STATUS, lambda _: asyncio.to_thread(install.status))
        await requests.serve(link_api.INSTALL, lambda _: asyncio.to_thread(install.install))
        await requests.serve(link_api.UNINSTALL, lambda _: asyncio.to_thread(install.uninstall))
        await requests.serve(api.RESERVE, self._reserve)
        await requests.serve(api.OPEN, partial(self.dispatcher.submit, forward=True))
        await requests.serve(api.RECOVER, self._recover)
        await requests.serve(api.RESTORE, self._restore)
        await requests.serve(api.STOP, self._stop)
        await requests.serve(api.EXPORT, self._export)
        requests.subscriptions += [
            await bus.serve(api.RESERVE_HERE, runner, self._reserve),
            await bus.serve(api.OPEN_HERE, runner, partial(self.dispatcher.submit, forward=True)),
            await bus.serve(api.LOAD, runner, self._load),
        ]
        await self.link.start(runner)
        for chore in (self._tend, self._renew, self._sweep, self._keep_unfinished):
            bus.tasks.spawn(chore())
        bus.tasks.spawn(self.snapshots.keep_trimmed())
        changed = partial(bus.announce, workspace_api.ConfigChanged(site))
        bus.tasks.spawn(self.reloads.keep_looking(changed))
        loop = asyncio.get_running_loop()
        loop.call_later(_FIRST_SPARE_SECONDS, self.spares.warm, self.store.default_cwd)
        self.service.ready(site)

    async def drain(self) -> None:
        await wait_for(self._swept, _SWEEP_SECONDS)  # a dead runner's agents are ours to end
        pool = self.pool
        pool.draining = True
        sessions = [s for s in pool.sessions.values() if not s.life.now.in_terminal]
        self.link.close()
        await self.bus.unsubscribe(*self._new_work.subscriptions)
        busy = sum(not session.life.now.at_rest for session in sessions)
        if busy and not self.service.hurry.is_set():
            log.info("waiting for runs to settle; a second signal stops at once", runs=busy)
        waits = map(self.bus.tasks.spawn, (at_rest(sessions), self.service.hurry.wait()))
        seconds = self.service.settings.pibus_drain_timeout_ms / 1000
        await asyncio.wait(list(waits), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        try:
            async with asyncio.timeout(_STOP_SECONDS if self.bus.nats.is_connected else 1):
                await pool.shut_down(leaving_agents=self.service.restarting.is_set())
        except TimeoutError:
            log.warning("the log is not complete; the next runner will record the interruption")
        if not self.service.restarting.is_set():
            await self.terminals.end_all()
        await self.notifier.finish()

    async def _serve_session(self, session: Session) -> list[Subscription]:
        bus, key = self.bus, session.ref.key
        await self.receipts.complete(session.ref, session.writer.folded.prompts())
        name_after_first_answer(session, self.notifier.preferences)
        note = partial(self.notifier.note, writer=session.writer)
        session.on_change += [note, lambda n: bus.tasks.spawn(bus.announce(n))]
        session.on_agent.append(partial(self.reloads.note_start, session))
        session.on_agent.append(partial(CompactionRelay, session, bus))
        session.on_agent.append(partial(TurnRecorder, session, self.snapshots))
        session.on_agent.append(partial(relay_extensions, session))

        async def snapshot(query: api.SnapshotQuery) -> bytes:
            with suppress(TimeoutError):  # pi rewrites an old file as it loads it
                async with asyncio.timeout(_STORE_SECONDS):
                    await session.life.until(lambda now: now.agent is not AgentIs.STARTING)
            if query.sync:
                await session.check_file()
                if session.agent is not None:
                    with suppress(PiGone):
                        await session.agent.stream.catch_up()
            # Gateways get a batch a moment before its writer hears that it is stored.
            try:
                await asyncio.wait_for(session.writer.stored(), _STORE_SECONDS)
            except (TimeoutError, Fenced):
                raise Refusal("unavailable", "The runner cannot write the log.") from None
            return encode(session.writer.folded.snapshot())

        async def head(_: Empty) -> api.Head:
            return api.Head(str(session.writer.folded.cursor), session.writer.trouble)

        async def release(request: api.StopRequest) -> Empty:
            await self._end(session, request.purge)
            return Empty()

        def file_changed(_: FileChanged) -> None:
            session.tasks.spawn(session.check_file())
            session.tasks.spawn(session.review_interruption())

        return [
            await bus.serve(api.COMMAND, key, self.dispatcher.submit),
            await bus.serve(api.SNAPSHOT, key, snapshot),
            await bus.serve(api.HEAD, key, head),
            await bus.serve(api.RELEASE, key, release),
            await bus.listen(subjects.file_changed(key), FileChanged, file_changed),
        ]

    async def _agents(self, _: Empty) -> api.AgentList:
        return agent_list(self.pool, self.service.settings, self.service.id)

    def _may_be_at_work(self, key: str) -> bool:
        session, ref = self.pool.sessions.get(key), SessionRef(self.store.site, key, "", "")
        return session.life.now.engaged if session else self.pool.registry.is_owned(ref)

    async def _load(self, query: api.LoadQuery) -> api.Load:
        spare = self.spares.file_of(self.store.project(query.cwd))
        return load(self.pool, self.service.settings, spare, query)

    async def _retire(self, folder: FolderQuery) -> Empty:
        self.spares.discard_all()
        await self.pool.retire(Path(folder.path))
        return Empty()

    async def _reserve(self, request: api.NewSession) -> SessionRef:
        cwd = self.store.existing_project(request.cwd)
        return await self.site.reserve(cwd, self.spares.reserve_file(cwd))

    async def _recover(self, query: FileQuery) -> Empty:
        async with self.pool.use(await self._find(query.file)) as session:
            await session.writer.stored()
        return Empty()

    async def _restore(self, query: FileQuery) -> Empty:
        if not self.pool.registry.unfinished(self.store.key(Path(query.file))).read():
            raise Refusal("not_found", "Nothing of that session awaits the user.")
        return await self._recover(query)

    async def _stop(self, request: api.StopRequest) -> Empty:
        ref = await self._find(request.file)
        try:
            async with self.pool.use(ref) as session:
                await self._end(session, request.purge)
        except OwnedElsewhere:
            await self.bus.call(api.RELEASE, ref.key, request)
        if request.purge:
            await self.site.reservations.delete(ref.key)
            await self.receipts.purge(ref.key)
        return Empty()

    async def _end(self, session: Session, purge: bool) -> None:
        if session.life.now.in_terminal:
            cause = "The session is open in a terminal. Quit pi there first."
            raise Refusal("conflict", cause, "in_terminal")
        await self.pool.close(session, "stopped", purge)

    async def _export(self, query: FileQuery) -> api.Download:
        file = Path((await self.site.locate(query)).file)
        if not file.exists():
            raise Refusal("not_found", "The session has no messages yet.")
        return api.Download(await self.launcher.export(file))

    async def _find(self, file: str) -> SessionRef:
        """Also a session whose file is gone: its log and its processes may not be."""
        path = self.store.session_file(file)
        try:
            return await self.site.locate(FileQuery(file))
        except Refusal:
            return self.store.ref(path, self.store.default_cwd)

    async def _tend(self) -> None:
        while True:
            await asyncio.sleep(_TEND_SECONDS)
            self.pool.tend()

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self.service.settings.pibus_lease_ms / 3000)
            await self.pool.registry.renew([s.ref for s in self.pool.sessions.values()])

    async def _sweep(self) -> None:
        """End the tools of dead runners' agents, and record their runs as interrupted."""

        async def recover(file: str) -> None:
            with suppress(Refusal):  # another runner has it
                await self._recover(FileQuery(file))

        registry = self.pool.registry
        self.bus.tasks.spawn(asyncio.to_thread(pipes.remove_abandoned))
        files = await asyncio.to_thread(registry.unfinished_files)
        while True:
            try:
                await asyncio.gather(*map(recover, {*files, *await registry.abandoned_files()}))
                files = []
            except BUS_ERRORS as error:
                log.debug("sessions are not recovered yet", error=repr(error))
            self._swept.set()
            await asyncio.sleep(self.service.settings.pibus_lease_ms / 3000)

    async def _keep_unfinished(self) -> None:
        while True:
            await asyncio.sleep(_KEEP_SECONDS)
            for session in list(self.pool.sessions.values()):
                if self.pool.sessions.get(session.ref.key) is session:
                    await session.ownership.keep_unfinished()
