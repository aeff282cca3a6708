"""A session that this runner owns: it carries out the effects of its life cycle."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.log.fold import CUT_OFF_SHELLS
from pibus_proto.notices import Activity, AgentChanged, Host
from pibus_proto.records import (
    ExitReason,
    InterruptionEnd,
    Notice,
    StateUpdate,
)
from pibus_proto.wire import now_ms
from pibus_runner.pi.bridging import PiLocation
from pibus_runner.pi.connection import PiGone
from pibus_runner.pi.process import Pi, stopped_on_error
from pibus_runner.pool.ownership import Ownership
from pibus_runner.session import session_file
from pibus_runner.session.agent import Agent
from pibus_runner.session.dialogs import Dialogs
from pibus_runner.session.inbox import Inbox
from pibus_runner.session.life import Life
from pibus_runner.session.life_cycle import (
    OUTDATED,
    AgentIs,
    Effect,
    Hold,
    Input,
    RunEnd,
    RunIs,
    RunSettled,
    Signal,
    State,
    Stop,
    Stopped,
)
from pibus_runner.session.log_writer import Fenced
from pibus_runner.session.parts import SessionParts
from pibus_runner.session.standing_notices import StandingNotices
from pibus_runner.session.tenure import Tenure
from pibus_runtime.tasks import Tasks

_SLOW_START_SECONDS = 1.0
_BOTH_WRITE = Notice(
    "warning",
    "write_conflict",
    "Another pi, probably in a terminal, is writing to this session too. "
    "Each now continues its own branch; both are in the session's tree.",
)


Obtain = Callable[[], Awaitable[Pi]]


class PiSupply(Protocol):
    async def admit(self, session: "Session") -> None:
        """Make room for an agent, or refuse."""

    async def obtain(self, ref: SessionRef, warn: Callable[[str], object]) -> Pi:
        """A pi that serves the session's file."""

    async def adopt(self, pi: Pi, at: PiLocation | None = None) -> SessionRef:
        """Give a pi that serves another file to that file's session."""


class Session:
    def __init__(self, ownership: Ownership, supply: PiSupply) -> None:
        self.ownership, self.ref, self.writer = ownership, ownership.ref, ownership.writer
        self.emit, folded = self.writer.emit, self.writer.folded
        run = RunIs.INTERRUPTED if folded.interruption() else RunIs.OVER
        self.life = Life(State(run=RunIs.RUNNING if folded.running else run), self._perform)
        self.inbox = Inbox(folded, self.emit)
        self.dialogs = Dialogs(self.writer.append, self.life)
        self.notices = StandingNotices(self.writer.append)
        self.tasks = Tasks()
        self.on_change: list[Callable[[AgentChanged], object]] = []
        self.on_agent: list[Callable[[Agent], object]] = []
        """Called for each new agent, before its first event."""
        self._supply = supply
        self._parts = SessionParts(ownership, self.life, self.inbox, self.dialogs, self.notices)
        self._tenure = Tenure(self._parts)
        self._starting: asyncio.Task[None] | None = None
        self._announced: Activity | None = "stopped" if run is RunIs.OVER else None

    @property
    def agent(self) -> Agent | None:
        return self._tenure.agent

    @property
    def has_agent(self) -> bool:
        return self.agent is not None or self.life.now.agent is AgentIs.STARTING

    @property
    def has_own_pi(self) -> bool:
        return self.has_agent and not self.life.now.in_terminal

    async def recover(self, returning: Obtain | None = None) -> None:
        """Go on with the last owner's pi, or record its end if that owner could not."""
        if self.writer.folded.value("starting"):
            self.emit(StateUpdate("starting", False))
        if returning:
            self._begin(returning, "pibus" if self.ownership.holder.pipes else "terminal")
        else:
            await self._tenure.end(Stop("runner_lost"), self._supply.adopt)
            self.tasks.spawn(self._save_cut_off_shells())
        await self.review_interruption()

    async def review_interruption(self) -> None:
        """A run is no longer interrupted once the user has gone on in a terminal."""
        folded = self.writer.folded
        if self.life.now.run is RunIs.INTERRUPTED and (end := folded.interruption()):
            is_over = await session_file.has_prompt_after(self.ref.file, end)
            if is_over and folded.interruption() == end:
                self.life.apply(Signal.USER_MOVED_ON)

    async def check_file(self) -> None:
        agent = self.agent if self.life.now.serving else None
        if agent and await agent.has_old_file() and agent is self.agent:
            self.life.apply(Signal.FILE_CHANGED)

    async def ensure_agent(self, saving: bool = False) -> Agent:
        """Return an agent that continues the file as it is now.

        pi keeps a new session in memory until its first message, unless it is `saving`. pi 0.87
        does so until the first answer's end, where it would lose an interrupted one again.
        """
        await self.check_file()
        saving |= self.life.now.run is RunIs.INTERRUPTED
        while True:
            now, agent = self.life.now, self.agent
            if now.agent is AgentIs.ABSENT:
                await self._supply.admit(self)
                if self._begin(partial(self._obtain, saving)):
                    saving = False
            elif now.agent is AgentIs.STARTING and now.in_terminal:
                with suppress(PiGone):  # it has closed, and a pi of our own takes its place
                    await self._started()
            elif now.agent is AgentIs.STARTING:
                await self._started()
            elif agent is None or not now.serving or agent.exit_code is not None:
                await self.end_agent("crash")  # or wait for the stop that is under way
            elif saving and session_file.is_new(self.ref.file) and not now.in_use:
                await self.end_agent("idle")
            else:
                return agent

    async def agent_with_model(self) -> Agent:
        """For a request to the model: a conversation changes provider only by a choice."""
        session_file.require_writable(self.ref.file)
        agent = await self.ensure_agent()
        if lost := await agent.lost_model():
            await self.end_idle_agent()  # the next pi sees a provider that is back
            cause = f"The model {lost} is not available. Choose one to go on."
            raise Refusal("conflict", cause, "model_unavailable", lost)
        return agent

    async def adopt(self, pi: Pi, prepare: Callable[[], Awaitable[None]] | None = None) -> None:
        async def given() -> Pi:
            async with stopped_on_error(pi):
                if prepare:
                    await prepare()
            return pi

        await self.life.until(lambda now: now.agent is not AgentIs.STOPPING)
        await (self._started() if self._begin(given, pi.host) else pi.stop())

    async def leave(self) -> None:
        await self._tenure.leave()

    async def end_agent(self, reason: ExitReason) -> None:
        self.life.apply(Stop(reason))
        await self.life.until(lambda now: now.agent is not AgentIs.STOPPING)

    async def end_idle_agent(self) -> None:
        now = self.life.now
        if not (now.in_use or Hold.SUMMARY in now.holds):
            await self.end_agent("idle")

    def _perform(self, event: Input, effects: list[Effect]) -> None:
        ended = None
        for effect in effects:
            match effect, event:
                case Effect.STOP_PI, Stop() as stop:
                    self.tasks.spawn(self._stop(stop))
                case Effect.DELIVER, _ if self.agent and self.inbox.having("accepted"):
                    self.tasks.spawn(self._deliver(self.agent))
                case Effect.ANNOUNCE_END, RunSettled(end) | Stopped(end):
                    ended = end
                    self.tasks.spawn(session_file.flush(self.ref.file))
                case Effect.END_INTERRUPTION, _:
                    self.emit(InterruptionEnd())
                case Effect.WARN_OF_WRITER, _ if self.life.now.engaged:
                    self.emit(_BOTH_WRITE)
        self._announce(ended)

    def _announce(self, ended: RunEnd | None) -> None:
        activity, ref = self.life.now.activity, self.ref
        if ended or activity != self._announced:
            self._announced = activity
            if not self.life.now.engaged and self.life.now.serving:
                self.ownership.note_work(None)
            notice = AgentChanged(ref.site, ref.key, ref.file, ref.cwd, activity, ended, now_ms())
            for listener in self.on_change:
                listener(notice)

    async def _deliver(self, agent: Agent) -> None:
        with self.life.holding(Hold.REQUEST), suppress(PiGone):  # then the inbox hands them back
            await agent.delivery.flush()

    def _begin(self, obtain: Obtain, host: Host = "pibus") -> bool:
        if may := self.life.now.agent is AgentIs.ABSENT:
            self._tenure = Tenure(self._parts)
            self._starting = asyncio.create_task(self._start(self._tenure, obtain))
            self._starting.add_done_callback(lambda start: start.cancelled() or start.exception())
            self.life.apply(Signal.START if host == "pibus" else Signal.BORROW)
            self.tasks.spawn(self._show_slow_start(self._starting))
        return may

    async def _show_slow_start(self, start: asyncio.Task[None]) -> None:
        if (await asyncio.wait([start], timeout=_SLOW_START_SECONDS))[1]:
            self.emit(StateUpdate("starting", True))
            await asyncio.wait([start])
            self.emit(StateUpdate("starting", False))

    async def _started(self) -> None:
        """Everyone who waits for a start shares its failure."""
        if start := self._starting:
            await asyncio.wait([start])
            if start.cancelled():
                await self._supply.admit(self)  # if the runner is stopping, the next one is asked
                raise Refusal("conflict", "pi was stopped while it was starting.")
            start.result()

    async def _obtain(self, saving: bool) -> Pi:
        if saving:
            session_file.begin(self.ref.file)
        return await self._supply.obtain(self.ref, self.notices.warn_of_pi)

    async def _start(self, tenure: Tenure, obtain: Obtain) -> None:
        try:
            await tenure.begin(await obtain(), self.on_agent)
        except Exception:
            self.life.apply(Stop("crash"))
            raise
        self.tasks.spawn(tenure.watch())

    async def _stop(self, stop: Stop) -> None:
        with self.life.holding(Hold.REQUEST):
            if (start := self._starting) and start.cancel():
                await asyncio.wait([start])
            await self._tenure.end(stop, self._supply.adopt)
            if stop is OUTDATED and not Path(self.ref.file).exists():
                with suppress(Refusal):  # a new chat has only its pi to say which model it has
                    await self.ensure_agent()
            if start and not (start.cancelled() or start.exception()):  # or it would fail again
                await self._save_cut_off_shells()

    async def _save_cut_off_shells(self) -> None:
        """Only pi writes the file, and it does so as it starts."""
        with self.life.holding(Hold.REQUEST), suppress(Refusal, Fenced):
            await self.writer.stored()
            if self.writer.folded.value(CUT_OFF_SHELLS):
                await self.ensure_agent()
