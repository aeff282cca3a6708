"""A session that this runner owns, and the lives of the agents that serve it.

A session has at most one agent. However that ends, the same steps follow: its tools are ended, the
log is brought up to the file, messages on their way are handed back, and `pi_exit` is recorded.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import structlog

from pibus_proto.errors import Refusal
from pibus_proto.notices import Activity, AgentChanged
from pibus_proto.records import (
    ExitReason,
    InterruptionEnd,
    Notice,
    PiStart,
    Record,
    SessionSwitched,
)
from pibus_proto.wire import encode, now_ms
from pibus_runner.pi import strays
from pibus_runner.pi.bridging import Bridge, Place
from pibus_runner.pi.launcher import stopped_on_error
from pibus_runner.pi.process import Pi, PiGone
from pibus_runner.pool.ownership import Ownership
from pibus_runner.session import file_end
from pibus_runner.session.agent import Agent, Hooks, RunEnd
from pibus_runner.session.compaction import Relay
from pibus_runner.session.dialogs import Dialogs
from pibus_runner.session.ending import Ending
from pibus_runner.session.inbox import Inbox
from pibus_runner.session.unsaved_settings import Choices
from pibus_runtime.bus.client import Bus
from pibus_runtime.tasks import Tasks

log = structlog.get_logger()

_BOTH_WRITE = Notice(
    "warning",
    "write_conflict",
    "Another pi, probably in a terminal, is writing to this session too. "
    "Each now continues its own branch; both are in the session's tree.",
)


@dataclass
class Surroundings:
    """What a session needs from its runner."""

    bus: Bus
    obtain_pi: Callable[["Session", bool], Awaitable[Pi]]
    """The flag asks that a new session be saved from its start."""
    adopt: Callable[[Pi], Awaitable[object]]
    """Give a pi that serves another file to that file's session."""
    listeners: list[Callable[[AgentChanged], None]]


class Session:
    def __init__(self, ownership: Ownership, around: Surroundings) -> None:
        self.ownership = ownership
        self.ref = ownership.ref
        self.writer = ownership.writer
        self.inbox = Inbox(self.writer.present, self.emit)
        self.dialogs = Dialogs(self.writer.append, lambda: self._changed(None))
        self.agent: Agent | None = None
        self.tasks = Tasks()
        self.users = 0
        """Requests under way."""
        self.starting = False
        """Whether the pool has given it a place for an agent that is not there yet."""
        self.interrupted = self.writer.present.interruption() is not None
        self.delivery_turn = asyncio.Lock()
        self._around = around
        self._changing = asyncio.Lock()
        self._checking = asyncio.Lock()
        self._stale = False
        self._announced: Activity | None = None

    @property
    def busy(self) -> bool:
        return bool(self.users or self._changing.locked() or (self.agent and self.agent.working))

    @property
    def is_new(self) -> bool:
        """Whether pi has yet to write to its file."""
        file = Path(self.ref.file)
        return not file.exists() or not file.stat().st_size

    @property
    def activity(self) -> Activity:
        if (agent := self.agent) is None or (self.interrupted and not agent.working):
            return "interrupted" if self.interrupted else "stopped"
        if self.dialogs:
            return "waiting"
        return "compacting" if agent.compacting else "working" if agent.running else "idle"

    def emit(self, record: Record) -> None:
        self.writer.append(encode(record))

    async def recover(self) -> None:
        """Record the end of the last owner's pi, if that owner could not."""
        present = self.writer.present
        if present.alive or self.inbox.having("accepted", "queued"):
            await self._record_exit(
                Ending("runner_lost", present.running, present.shell_commands())
            )
        await self.review_interruption()

    async def review_interruption(self) -> None:
        """A run is no longer interrupted once the user has gone on in a terminal."""
        present = self.writer.present
        if self.interrupted and (end := present.interruption()):
            is_over = await file_end.has_prompt_after(self._around.bus, self.ref, end)
            if is_over and present.interruption() == end:
                self.end_interruption()

    def end_interruption(self) -> None:
        if self.interrupted:
            self.interrupted = False
            self.emit(InterruptionEnd())
            self._changed(None)

    async def ensure_agent(self, saving: bool = False) -> Agent:
        """Return an agent that continues the file as it is now.

        pi keeps a new session in memory until its first message, unless it is `saving`. pi 0.87
        does so until the first answer's end, where it would lose an interrupted one again.
        """
        await self.check_file()
        async with self._changing:
            if self.agent is not None and self.agent.pi.code is not None:
                await self._end(self.agent, "crash", None)
            is_new, saving = self.is_new, saving or self.interrupted
            if saving and is_new and self.agent is not None and not self.agent.engaged:
                await self._end(self.agent, "idle", None)
            if self.agent is None:
                await self.writer.stored()
                choices = Choices.of(self.writer.present)
                try:
                    agent = await self._attach(await self._around.obtain_pi(self, saving))
                finally:
                    self.starting = False
                if is_new:
                    await choices.give_to(agent)
                return agent
            return self.agent

    async def require_model(self, agent: Agent) -> None:
        """Before a request to the model: a conversation changes provider only by a choice."""
        if agent.lost_model:
            agent.lost_model = (await agent.bridge.call("place", Place)).lost_model
        if lost := agent.lost_model:
            if not agent.working:
                await self.end_agent("idle", agent)  # the next pi sees a provider that is back
            raise Refusal("conflict", f"The model {lost} is not available. Choose one to go on.")

    async def started(self, seconds: float) -> None:
        """Wait out a start: pi rewrites an old file as it loads it, so that is no time to read."""
        with suppress(TimeoutError):
            if self.starting:
                async with asyncio.timeout(seconds), self._changing:
                    return

    async def adopt(self, pi: Pi) -> None:
        async with self._changing:
            if self.agent is not None:
                await pi.stop()
            else:
                await self._attach(pi)

    async def end_agent(
        self, reason: ExitReason, only: Agent | None = None, error: str | None = None
    ) -> None:
        async with self._changing:
            if self.agent is not None and only in (None, self.agent):
                await self._end(self.agent, reason, error)

    async def check_file(self) -> None:
        """If another program has written to the file, retire the agent, whose copy is stale."""
        async with self._checking:
            if (agent := self.agent) is None:
                return
            appended = await asyncio.to_thread(agent.file_watch.read_new)
            ours = agent.file_watch.ours
            if appended and appended - ours:
                try:
                    await agent.stream.catch_up()
                except PiGone:
                    return
            if agent is self.agent and (appended is None or appended - ours):
                if agent.engaged and not self._stale:
                    self.emit(_BOTH_WRITE)
                self._stale = True
            ours -= appended or set()
            if self._stale and not agent.engaged:
                await self.end_agent("moved", agent)

    async def _attach(self, pi: Pi) -> Agent:
        async with stopped_on_error(pi):
            self.ownership.note_pi(pi.mark)
            place = await Bridge(pi).call("place", Place)
            if not Path(place.file).exists():
                place.leaf = ""
            await self.writer.skip_to(place.leaf)
            self.emit(PiStart(self.ref.file, self.ref.cwd, now_ms()))
            hooks = Hooks(self._changed, self._moved, self._broken)
            agent = self.agent = Agent(pi, place, self.writer, self.inbox, self.dialogs, hooks)
        self._stale = False
        self.writer.pause = pi.pause
        Relay(agent, self._around.bus, self.tasks)
        agent.refresh_state()
        agent.stream.start()
        self.tasks.spawn(self._await_crash(agent))
        log.info("agent started", session=self.ref.key, pid=pi.pid)
        self._changed(None)
        return agent

    async def _await_crash(self, agent: Agent) -> None:
        await agent.pi.ended.wait()
        await self.end_agent("crash", agent)

    async def _end(self, agent: Agent, reason: ExitReason, error: str | None) -> None:
        pi = agent.pi
        self.writer.pause = lambda _: None
        pi.pause(False)
        had_work = agent.working
        await agent.stop()
        ending = Ending.of(agent, reason, error)
        self._let_go(agent)
        if had_work or reason == "crash":
            await strays.end_marked(pi.mark)
        log.info("agent ended", session=self.ref.key, reason=reason, code=pi.code)
        await self._record_exit(ending)

    def _let_go(self, agent: Agent) -> None:
        self.agent = None
        self.dialogs.cancel_all()
        agent.not_compacting.set()
        self.ownership.note_pi("")

    async def _record_exit(self, ending: Ending) -> None:
        await ending.record(self._around.bus, self.ref, self.writer, self.inbox)
        self.interrupted |= ending.interrupted
        # To have ended the agent oneself is as little news as to have aborted its run.
        if not ending.interrupted:
            self._changed(None)
        else:
            self._changed("aborted" if ending.reason == "stopped" else "interrupted")

    def _changed(self, ended: RunEnd | Literal["interrupted"] | None) -> None:
        if self.agent is not None and self.agent.running:
            self.interrupted = False
        if ended and self._stale:
            self.tasks.spawn(self.check_file())
        if ended or self.activity != self._announced:
            self._announced, ref, bus = self.activity, self.ref, self._around.bus
            at = now_ms()
            notice = AgentChanged(ref.site, ref.key, ref.file, ref.cwd, self.activity, ended, at)
            bus.tasks.spawn(bus.announce(notice))
            for listener in self._around.listeners:
                listener(notice)

    def _broken(self, cause: str) -> None:
        self.tasks.spawn(self.end_agent("crash", self.agent, cause))

    def _moved(self, place: Place) -> None:
        if (agent := self.agent) is not None:
            self.tasks.spawn(self._hand_over(agent, place))

    async def _hand_over(self, agent: Agent, place: Place) -> None:
        async with self._changing:
            if self.agent is not agent:
                return
            self.writer.pause = lambda _: None
            self._let_go(agent)
            try:
                await self._around.adopt(agent.pi)
                self.emit(SessionSwitched(place.file))
            except Refusal as refusal:
                text = f"An extension moved pi to a session that cannot be served: {refusal}"
                self.emit(Notice("error", "switch_failed", text))
            # The extension's own command is what moved pi, so it has been delivered.
            waiting = self.inbox.having("accepted")
            self.inbox.remove([item for item in waiting if item.prompt.message.startswith("/")])
            await self._record_exit(Ending("moved", agent.running))
