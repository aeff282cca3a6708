"""The sessions that this runner owns: opening and closing them, and the limits on their agents."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from nats.aio.subscription import Subscription

from pibus_proto.api.site_api import FileQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.records import ExitReason
from pibus_proto.wire import now_ms
from pibus_runner.pi.bridging import PiLocation
from pibus_runner.pi.process import Pi, stopped_on_error
from pibus_runner.pi.spares import Spares
from pibus_runner.pool.ownership import OwnedElsewhere, Registry
from pibus_runner.pool.presence import Tabs
from pibus_runner.pool.returning import Returning
from pibus_runner.session.life_cycle import AgentIs, Hold, Signal
from pibus_runner.session.log_writer import Fenced
from pibus_runner.session.session import Session
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log
from pibus_runtime.site.service import Site
from pibus_runtime.tasks import Tasks


def folder_of(ref: SessionRef) -> Path:
    if not (cwd := Path(ref.cwd)).is_dir():
        cause = f"The session's folder, {cwd}, is gone. Fork it into another folder to go on."
        raise Refusal("folder_missing", cause)
    return cwd


async def at_rest(sessions: list[Session]) -> None:
    await asyncio.gather(*(session.life.until(lambda now: now.at_rest) for session in sessions))


class Pool:
    """It is also the `PiSupply` of its sessions."""

    def __init__(
        self,
        service: Service,
        site: Site,
        spares: Spares,
        serve: Callable[[Session], Awaitable[list[Subscription]]],
    ) -> None:
        """`serve` subscribes to the requests that only a session's owner answers."""
        self.sessions: dict[str, Session] = {}
        self.registry = Registry(service.bus, site.store, service.id)
        self.returning = Returning()
        self.tabs = Tabs(service.settings.pibus_lease_ms / 1000)
        self.draining = False
        """No session is opened and no agent is started any more."""
        self._service = service
        self._site = site
        self._spares = spares
        self._serve = serve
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
        self._idle_since.pop(ref.key, None)
        try:
            with session.life.holding(Hold.REQUEST):
                yield session
        except Fenced:
            raise OwnedElsewhere from None

    def is_owned_elsewhere(self, ref: SessionRef) -> bool:
        is_ours = ref.key in self.sessions or ref.key in self._changing
        return not is_ours and self.registry.is_owned(ref)

    async def admit(self, session: Session) -> None:
        folder_of(session.ref)
        if not Path(session.ref.file).exists():
            await self._site.locate(FileQuery(session.ref.file))  # refuses one that was deleted
        await self._make_room(session)
        if self.draining or session.ref.key in self._changing:
            raise Refusal("unavailable", "The session's runner is stopping.", "shutting_down")

    async def obtain(self, ref: SessionRef, warn: Callable[[str], object]) -> Pi:
        return await self._spares.take(Path(ref.cwd), Path(ref.file), warn)

    async def adopt(self, pi: Pi, at: PiLocation | None = None) -> SessionRef:
        async with stopped_on_error(pi):
            at, store = at or await pi.connection.call("place", PiLocation), self._site.store
            ref = await self._site.reserve(store.project(at.cwd), store.session_file(at.file))
            if pi.host == "terminal":  # it asks for that session by itself
                await pi.stop()
                return ref
            async with self.use(ref) as session:
                try:
                    await self._make_room(session)
                except Refusal:
                    await pi.stop()  # the session is made, and its first command finds a runner
                else:
                    await session.adopt(pi)
        return ref

    async def retire(self, folder: Path) -> None:
        """Replace the agents in or below a folder: those at rest now, the others once they are."""
        inside = [s for s in self.sessions.values() if Path(s.ref.cwd).is_relative_to(folder)]
        resting = [session for session in inside if session.life.now.at_rest]
        for session in inside:
            session.life.apply(Signal.CONFIG_CHANGED)
        await at_rest(resting)

    async def close(self, session: Session, reason: ExitReason, purge: bool = False) -> None:
        """End the session's agent and give the session up."""
        key = session.ref.key
        while key in self._changing:
            await asyncio.wait([self._changing[key]])
        if self.sessions.get(key) is session:
            await asyncio.shield(self._change(session.ref, self._close(session, reason, purge)))

    def tend(self) -> None:
        """Apply the limits of time. Called several times a second."""
        self._spares.trim()
        for key, session in self.sessions.items():
            if key not in self._changing and (reason := self._reason_to_close(session)):
                self._change(session.ref, self._close(session, reason))

    async def shut_down(self, leaving_agents: bool) -> None:
        """A terminal's run goes on in any case."""

        async def end(key: str) -> None:
            while key in self._changing:  # one that is being opened may come with a pi
                await asyncio.wait([self._changing[key]])
            if (session := self.sessions.get(key)) is None:
                return
            now = session.life.now
            rejoins = now.agent is AgentIs.STARTING and session.writer.folded.alive
            if rejoins and leaving_agents and not now.in_terminal:
                # A start that is cut short ends its pi.
                await session.life.until(lambda now: now.agent is not AgentIs.STARTING)
                await end(key)
            elif (now.serving or rejoins) and (
                leaving_agents or (now.in_terminal and not now.at_rest)
            ):
                await self._change(session.ref, self._leave(session))
            else:
                await self.close(session, "shutdown")

        await asyncio.gather(self._spares.close(), *map(end, {*self.sessions, *self._changing}))

    async def _leave(self, session: Session) -> None:
        """The lock goes with this process, and its file tells the next runner where pi is."""
        await self._service.bus.unsubscribe(*self._subscriptions.pop(session.ref.key))
        del self.sessions[session.ref.key]
        with suppress(Fenced):
            await session.leave()

    def _reason_to_close(self, session: Session) -> ExitReason | None:
        settings = self._service.settings
        lifetime, idle = settings.max_agent_lifetime_ms, settings.idle_timeout_ms
        key, agent, rests = session.ref.key, session.agent, session.life.now.at_rest
        if agent is None:
            return "idle" if rests else None
        if self.draining and rests and not self._service.restarting.is_set():
            return "shutdown"  # so that another runner can have it while other runs settle
        if session.life.now.in_terminal:
            return None
        if lifetime and now_ms() >= agent.started_at + lifetime:
            return "lifetime"
        if not session.life.now.reclaimable or self.tabs.count(key):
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
        session = Session(await self.registry.take(ref), self)
        session.tasks.spawn(self._write(session))
        self._subscriptions[ref.key] = await self._serve(session)
        self.sessions[ref.key] = session
        await session.recover(self.returning.expect(session.ownership.holder))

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
                session.life.apply(Signal.USER_MOVED_ON)
            await writer.stored()
            await session.ownership.keep_unfinished(is_last=True)
            if purge:
                session.ownership.unfinished.remove()
            await (self.registry.log.purge(key) if purge else writer.snapshot())
        except Fenced:
            log.info("the session's last records were not stored", session=key)
        finally:
            del self.sessions[key]
            self._idle_since.pop(key, None)
            await self._service.bus.unsubscribe(*self._subscriptions.pop(key))
            fenced = writer.fenced
            await session.tasks.close()
            await self.registry.give_up(session.ownership, fenced)

    async def _make_room(self, newcomer: Session) -> None:
        limit = self._service.settings.max_concurrent_agents
        async with self._room:
            while limit:
                live = [s for s in self.sessions.values() if s is not newcomer and s.has_own_pi]
                if len(live) < limit:
                    return
                idle = [session for session in live if session.life.now.reclaimable]
                if not idle:
                    cause = f"All {limit} agents that MAX_CONCURRENT_AGENTS allows are busy."
                    raise Refusal("capacity", cause)
                await min(idle, key=self._worth_keeping).end_agent("idle")

    def _worth_keeping(self, session: Session) -> tuple[bool, int]:
        return self.tabs.count(session.ref.key) > 0, session.agent.active_at if session.agent else 0
