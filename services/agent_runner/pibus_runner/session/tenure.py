"""One pi's time in a session: how it becomes the session's agent, and how that ends.

However it ends, the same steps follow: the tools of its unfinished work are ended, the log is
brought up to the file, messages on their way are handed back, and `pi_exit` is recorded.
"""

import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.log.fold import CUT_OFF_SHELLS, HOST
from pibus_proto.records import Notice, PiStart, SessionSwitched, StateUpdate
from pibus_proto.wire import now_ms
from pibus_runner.pi import strays
from pibus_runner.pi.bridging import PiLocation
from pibus_runner.pi.process import Pi, stopped_on_error
from pibus_runner.session import catching_up, session_file
from pibus_runner.session.agent import Agent
from pibus_runner.session.ending import record_end
from pibus_runner.session.life_cycle import RunSettled, Signal, Stop, Stopped
from pibus_runner.session.parts import SessionParts
from pibus_runner.session.unsaved_settings import UnsavedSettings
from pibus_runtime.service.process_log import log

Rehome = Callable[[Pi, PiLocation], Awaitable[SessionRef]]


class Tenure:
    """Until it has begun, it stands for any pi that the log still has as alive."""

    def __init__(self, parts: SessionParts) -> None:
        self.agent: Agent | None = None
        self._parts = parts
        self._life, self._ownership = parts.life, parts.ownership
        self._ref, self._writer = parts.ownership.ref, parts.ownership.writer
        self._is_new = session_file.is_new(self._ref.file)
        self._pi: Pi

    async def begin(self, pi: Pi, listeners: Iterable[Callable[[Agent], object]]) -> None:
        writer, self._pi = self._writer, pi
        async with stopped_on_error(pi):
            await writer.stored()
            unsaved = UnsavedSettings.of(writer.folded)
            agent = await self._attach(pi)
        for listener in listeners:
            listener(agent)
        agent.refresh_state()
        if pi.is_new:
            agent.stream.start()
            if self._is_new:
                await unsaved.give_to(agent)
        if shells := writer.folded.value(CUT_OFF_SHELLS):
            await agent.connection.call("keep_shells", object, shells)
            writer.emit(StateUpdate(CUT_OFF_SHELLS, None))
        log.info("agent started", session=self._ref.key, pid=pi.pid, host=pi.host)
        if pi.is_new:
            self._life.apply(Signal.STARTED)
            return
        await writer.stored()
        missed = await catching_up.missed(pi.connection, writer.folded, writer.leaf)
        self._life.apply(Signal.STARTED)
        agent.catch_up(missed)
        agent.stream.start()

    async def watch(self) -> None:
        """Tell the life cycle if pi ends unasked."""
        agent = self.agent
        with suppress(Refusal):  # pi has ended, or the disk is full
            if agent and not self._pi.is_new:
                await agent.check_idle(aborted=False)
            if agent and agent.host == "terminal":  # what is typed there does not come by here
                session_file.require_writable(self._ref.file)
                await agent.delivery.keep_partial()
        await self._pi.connection.closed.wait()
        if self.agent:
            self._life.apply(Stop("crash"))

    async def end(self, stop: Stop, rehome: Rehome) -> None:
        agent, had_work = self.agent, self._life.now.engaged
        try:
            if agent is None:
                stop = Stop("stopped" if stop.reason == "stopped" else "runner_lost")
            else:
                await self._let_go(agent, stop, rehome)
            if stop.moved_to is None and (had_work or stop.reason in ("crash", "runner_lost")):
                await strays.end_tagged(self._ownership.holder.tags)
            inbox = self._parts.inbox
            if end := await record_end(self._ref.file, self._writer, inbox, stop, agent):
                self._life.apply(RunSettled(end))
        finally:
            self.agent = None
            self._ownership.note_pi(None)
            # To have ended the agent oneself is as little news as to have aborted its run.
            self._life.apply(Stopped("aborted" if stop.reason == "stopped" else "interrupted"))

    async def leave(self) -> None:
        """Store all that was read from pi, and leave pi at work for the next runner."""
        if self.agent:
            self.agent.stream.detach()
            self._writer.pause = lambda _: None
            self.agent.connection.pause(True)
        await self._writer.stored()
        await self._ownership.keep_unfinished(is_last=True)
        await self._writer.snapshot()

    async def _attach(self, pi: Pi) -> Agent:
        writer, ownership = self._writer, self._ownership
        is_same = writer.folded.alive and pi.tag == ownership.holder.tag
        if pi.tag != ownership.holder.tag:
            ownership.note_pi(pi)
        pi.connection.tell_bridge("claim", ownership.claim)
        at = await pi.connection.call("place", PiLocation)
        if not is_same:
            await writer.skip_to(at.leaf if Path(at.file).exists() else "")
            writer.emit(PiStart(self._ref.file, self._ref.cwd, now_ms()))
        if pi.host == "terminal":
            writer.emit(StateUpdate(HOST, pi.host))
        at.leaf = writer.leaf
        agent = self.agent = Agent(pi, at, self._parts)
        agent.listeners["work"] = lambda tag: ownership.note_work(json.loads(bytes(tag)))
        if is_same:
            agent.take_over_from_log()
        pi.warnings.listen(self._parts.notices.warn_of_pi)
        writer.pause = pi.connection.pause
        return agent

    async def _let_go(self, agent: Agent, stop: Stop, rehome: Rehome) -> None:
        self._writer.pause = lambda _: None
        agent.connection.pause(False)
        if stop.moved_to is None:
            await agent.stop()
        self.agent = None
        self._parts.dialogs.cancel_all()
        log.info("agent ended", session=self._ref.key, reason=stop.reason, code=agent.exit_code)
        if stop.moved_to is None:
            return
        self._ownership.note_pi(None)
        try:
            self._writer.emit(SessionSwitched((await rehome(self._pi, stop.moved_to)).file))
        except Refusal as refusal:
            text = f"pi has moved to a session that cannot be served: {refusal}"
            self._writer.emit(Notice("error", "switch_failed", text))
        # The extension's own command is what moved pi, so it has been delivered.
        inbox = self._parts.inbox
        inbox.remove([i for i in inbox.having("accepted") if i.prompt.message.startswith("/")])
