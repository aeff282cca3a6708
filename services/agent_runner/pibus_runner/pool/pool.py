"""The sessions that this runner owns: opening and closing them, and the limits on their agents."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import structlog
from nats.aio.subscription import Subscription

from pibus_proto.api.site_api import FileQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.notices import AgentChanged
from pibus_proto.records import ExitReason
from pibus_proto.wire import now_ms
from pibus_runner.pi.bridging import Bridge, Place
from pibus_runner.pi.launcher import Launcher, stopped_on_error
from pibus_runner.pi.process import Pi
from pibus_runner.pi.spares import Spares
from pibus_runner.pool.ownership import OwnedElsewhere, Registry
from pibus_runner.pool.presence import Tabs
from pibus_runner.session.log_writer import Fenced
from pibus_runner.session.session import Session, Surroundings
from pibus_runtime.service.process import Service
from pibus_runtime.site.service import Reservation, Site
from pibus_runtime.tasks import Tasks

log = structlog.get_logger()


def folder_of(ref: SessionRef) -> Path:
    if not (cwd := Path(ref.cwd)).is_dir():
        cause = f"The session's folder, {cwd}, is gone. Fork it into another folder to go on."
        raise Refusal("folder_missing", cause)
    return cwd


class Pool:
    def __init__(
        self,
        service: Service,
        site: Site,
        launcher: Launcher,
        serve: Callable[[Session], Awaitable[list[Subscription]]],
    ) -> None:
        """`serve` subscribes to the requests that only a session's owner answers."""
        self.settings = settings = service.settings
        self.site = site
        self.launcher = launcher
        self.sessions: dict[str, Session] = {}
        self.registry = Registry(service.bus, site.store, service.id)
        self.spares = Spares(launcher, settings.pibus_spare_agents, settings.idle_timeout_ms / 1000)
        self.tabs = Tabs(settings.pibus_lease_ms / 1000)
        self.draining = False
        self._bus = service.bus
        self._serve = serve
        self.listeners: list[Callable[[AgentChanged], None]] = []
        self._around = Surroundings(service.bus, self._obtain_pi, self.adopt, self.listeners)
        self._tasks = Tasks()
        self._changing: dict[str, asyncio.Task[None]] = {}
        """Sessions that are being opened or closed."""
        self._subscriptions: dict[str, list[Subscription]] = {}
        self._room = asyncio.Lock()
        self._idle_since: dict[str, float] = {}

    @asynccontextmanager
    async def use(self, ref: SessionRef) -> AsyncIterator[Session]:
        """Own the session for a request. Raises `OwnedElsewhere`."""
        while ref.key in self._changing or ref.key not in self.sessions:
            await asyncio.shield(self._changing.get(ref.key) or self._change(ref, self._open(ref)))
        session = self.sessions[ref.key]
        session.users += 1
        self._idle_since.pop(ref.key, None)
        try:
            yield session
        except Fenced:
            raise OwnedElsewhere from None
        finally:
            session.users -= 1

    def is_owned_elsewhere(self, ref: SessionRef) -> bool:
        is_ours = ref.key in self.sessions or ref.key in self._changing
        return not is_ours and self.registry.is_owned(ref)

    async def reserve(self, cwd: Path, file: Path) -> SessionRef:
        ref = self.site.store.ref(file, cwd)
        if not file.exists():
            await self.site.reservations.put(ref.key, Reservation(ref.cwd))
        return ref

    async def adopt(self, pi: Pi) -> SessionRef:
        """Make a pi the agent of the file that it has moved to."""
        async with stopped_on_error(pi):
            place = await Bridge(pi).call("place", Place)
            store = self.site.store
            ref = await self.reserve(store.project(place.cwd), store.session_file(place.file))
            async with self.use(ref) as session:
                try:
                    await self._make_room(session)
                except Refusal:
                    await pi.stop()  # the session is made, and its first command finds a runner
                else:
                    await session.adopt(pi)
        return ref

    async def close(self, session: Session, reason: ExitReason, purge: bool = False) -> None:
        """End the session's agent and give the session up."""
        key = session.ref.key
        while key in self._changing:
            await asyncio.wait([self._changing[key]])
        if self.sessions.get(key) is session:
            await asyncio.shield(self._change(session.ref, self._close(session, reason, purge)))

    def tend(self) -> None:
        """Apply the limits of time. Called several times a second."""
        self.spares.trim()
        for key, session in self.sessions.items():
            if key not in self._changing and (reason := self._reason_to_close(session)):
                self._change(session.ref, self._close(session, reason))

    async def shut_down(self) -> None:
        sessions = list(self.sessions.values())
        await asyncio.gather(self.spares.close(), *(self.close(s, "shutdown") for s in sessions))

    def _reason_to_close(self, session: Session) -> ExitReason | None:
        lifetime, idle = self.settings.max_agent_lifetime_ms, self.settings.idle_timeout_ms
        key, agent = session.ref.key, session.agent
        if agent is None:
            return None if session.busy else "idle"
        if self.draining and not session.busy:
            return "shutdown"  # so that another runner can have it while other runs settle
        if lifetime and now_ms() >= agent.started_at + lifetime:
            return "lifetime"
        if session.busy or self.tabs.count(key):
            self._idle_since.pop(key, None)
            return None
        since = self._idle_since.setdefault(key, time.monotonic())
        return "idle" if idle and time.monotonic() >= since + idle / 1000 else None

    def _change(self, ref: SessionRef, work: Awaitable[None]) -> asyncio.Task[None]:
        async def change() -> None:
            try:
                await work
            finally:
                del self._changing[ref.key]

        task = self._changing[ref.key] = asyncio.create_task(change())
        return task

    async def _open(self, ref: SessionRef) -> None:
        if self.draining:
            raise OwnedElsewhere
        session = Session(await self.registry.take(ref), self._around)
        session.tasks.spawn(self._write(session))
        self._subscriptions[ref.key] = await self._serve(session)
        self.sessions[ref.key] = session
        await session.recover()

    async def _write(self, session: Session) -> None:
        try:
            await session.writer.run()
        except Fenced:
            log.warning("another runner has taken the session over", session=session.ref.key)
        except Exception:
            log.exception("the log's writer failed", session=session.ref.key)
        self._tasks.spawn(self.close(session, "moved"))

    async def _close(self, session: Session, reason: ExitReason, purge: bool = False) -> None:
        key, writer = session.ref.key, session.writer
        try:
            await session.end_agent(reason)
            if purge:
                session.end_interruption()
            await writer.stored()
            await (self.registry.log.purge(key) if purge else writer.snapshot())
        except Fenced:
            log.info("the session's last records were not stored", session=key)
        finally:
            del self.sessions[key]
            self._idle_since.pop(key, None)
            await self._bus.unsubscribe(*self._subscriptions.pop(key))
            fenced = writer.fenced
            await session.tasks.close()
            await self.registry.give_up(session.ownership, fenced)

    async def _obtain_pi(self, session: Session, saving: bool) -> Pi:
        if self.draining or session.ref.key in self._changing:
            raise Refusal("unavailable", "The session's runner is stopping.")
        cwd, file = folder_of(session.ref), Path(session.ref.file)
        if not file.exists():
            await self.site.locate(FileQuery(session.ref.file))  # refuses one that was deleted
        await self._make_room(session)
        session.starting = True
        if saving and session.is_new:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()  # pi writes to an empty file at once
        return await self.spares.take(cwd, file)

    async def _make_room(self, newcomer: Session) -> None:
        limit = self.settings.max_concurrent_agents
        async with self._room:
            while limit:
                live = [
                    session
                    for session in self.sessions.values()
                    if session is not newcomer and (session.agent or session.starting)
                ]
                if len(live) < limit:
                    return
                idle = [session for session in live if not session.busy]
                if not idle:
                    cause = f"All {limit} agents that MAX_CONCURRENT_AGENTS allows are busy."
                    raise Refusal("capacity", cause)
                await min(idle, key=self._worth_keeping).end_agent("idle")

    def _worth_keeping(self, session: Session) -> tuple[bool, int]:
        return self.tabs.count(session.ref.key) > 0, session.agent.active_at if session.agent else 0
