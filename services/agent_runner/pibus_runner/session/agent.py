"""A pi serving a session: what its events mean, on their way to the log."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from pibus_proto.api.runner_api import LastPrompt
from pibus_proto.log.events import Event, peek
from pibus_proto.log.fold import TERMINAL_PANEL
from pibus_proto.log.saved import Saved
from pibus_proto.records import SessionState, ShellStart, StateUpdate
from pibus_proto.wire import Message, encode, now_ms, with_field
from pibus_runner.pi import responses
from pibus_runner.pi.bridging import PiLocation, report_in
from pibus_runner.pi.connection import PiGone
from pibus_runner.pi.entry_ids import AnchoredStream
from pibus_runner.pi.process import Pi
from pibus_runner.session.catching_up import Missed
from pibus_runner.session.delivery import Delivery
from pibus_runner.session.life_cycle import (
    AgentIs,
    Hold,
    Release,
    RunEnd,
    RunIs,
    RunSettled,
    Signal,
    Stop,
    Take,
)
from pibus_runner.session.other_writers import FileWatch
from pibus_runner.session.parts import SessionParts
from pibus_runner.session.shells import Shells
from pibus_runner.session.tool_output import ToolProgress

T = TypeVar("T")

_TIMED = frozenset(
    {"agent_start", "turn_start", "tool_execution_start", "compaction_start", "auto_retry_start"}
)
_PREVIEW_CHARACTERS = 500
_RUN_ENDS: dict[str, RunEnd] = {"error": "failed", "aborted": "aborted"}
_SHELL_SECONDS = 1.0
_MAY_HOLD_SECRETS = ("baseUrl", "headers")


class _Shell(Message):
    id: str
    command: str
    exclude_from_context: bool


def _read(data: msgspec.Raw | bytes, kind: type[T]) -> T:
    return msgspec.json.decode(data, type=kind)


class _Busy(Message):
    is_streaming: bool = False
    is_compacting: bool = False


class Agent:
    def __init__(self, pi: Pi, at: PiLocation, parts: SessionParts) -> None:
        life, inbox, dialogs = parts.life, parts.inbox, parts.dialogs
        writer = parts.ownership.writer
        self.emit = writer.emit
        self.pid, self.host, self.connection = pi.pid, pi.host, pi.connection
        self.delivery = Delivery(pi.connection, inbox, life, writer)
        self.shells = Shells(self.emit, life)
        self.started_at = self.active_at = now_ms()
        self.last_prompt: LastPrompt | None = None
        self.listeners: dict[str, Callable[[msgspec.Raw], object]] = {
            "session_start": self._session_started,
            "dialog_closed": lambda id_: dialogs.cancel(_read(id_, str)),
            "dequeued": lambda texts: self.delivery.dequeued(_read(texts, list[str])),
            "shell": self._shell_typed,
            "terminal_panel": self._panel_changed,
            "save_failed": self._save_failed,
            "approval": lambda on: self.emit(StateUpdate("approval", on)),
            "state": lambda update: self.emit(_read(update, StateUpdate)),
        }
        """For the bridge's reports, by their event."""
        self.stream = AnchoredStream(
            pi.connection, at, self._event, self._entry, lambda why: life.apply(Stop("crash", why))
        )
        self._pi = pi
        self._location = at
        self._life = life
        self._writer = writer
        self._inbox = inbox
        self._dialogs = dialogs
        self._notices = parts.notices
        self._tools = ToolProgress(writer.append)
        self._file_watch = FileWatch(Path(at.file))
        self._run_end: RunEnd = "done"
        self._state: SessionState | None = None

    @property
    def exit_code(self) -> int | None:
        return self._pi.code

    @contextmanager
    def summarizing_a_branch(self) -> Iterator[None]:
        """pi counts that as a compaction, but does not announce it."""
        self._event(encode({"type": "compaction_start", "reason": "branch"}))
        try:
            yield
        finally:
            if self.exit_code is None:
                self._event(encode({"type": "compaction_end", "reason": "branch"}))

    async def stop(self) -> None:
        """pi writes a shell command and its output only when it ends, so that is aborted first."""
        with suppress(PiGone, TimeoutError):
            async with asyncio.timeout(_SHELL_SECONDS):
                while self.shells.any_running and self.host == "pibus":
                    self.shells.answered.clear()
                    await self.connection.ask(responses.command("abort_bash"))
                    await self.shells.answered.wait()
                    await self.stream.catch_up()
        await self._pi.stop()
        self.stream.finish()
        self._tools.end()

    async def lost_model(self) -> str:
        """The session's model, if pi has put another provider's in its place."""
        if self._location.lost_model:
            self._location = await self.connection.call("place", PiLocation)
        return self._location.lost_model

    async def has_old_file(self) -> bool:
        """Whether another program has written to the file since the last call."""
        with suppress(PiGone):
            return await self._file_watch.others_wrote(self.stream.catch_up)
        return False

    def refresh_state(self) -> asyncio.Future[bytes]:
        """Log the model and the other settings, if they have changed."""

        def compare(response: bytes) -> None:
            state = responses.data_of(response, SessionState)
            for name in _MAY_HOLD_SECRETS:
                (state.model or {}).pop(name, None)
            if state != self._state:
                self._state = state
                self.emit(state)

        return self.connection.ask(responses.command("get_state"), compare)

    async def check_idle(self, aborted: bool) -> None:
        """Make up for the end of a run or a compaction that was lost on its way from pi."""

        def reconcile(response: bytes) -> None:
            state, now = responses.data_of(response, _Busy), self._life.now
            was_compacting = now.agent is AgentIs.COMPACTING or self._writer.folded.compacting
            if was_compacting and not state.is_compacting:
                self._event(encode({"type": "compaction_end", "aborted": aborted}))
            if now.run is RunIs.RUNNING and not state.is_streaming:
                self._event(encode({"type": "agent_settled", "aborted": aborted}))

        await self.connection.ask(responses.command("get_state"), reconcile)

    def take_over_from_log(self) -> None:
        """The dialogs and shell commands that this pi had open under its last runner."""
        folded = self._writer.folded
        for slot in folded.group("dialog"):
            self._dialogs.keep_open(self.connection, peek(slot.line))
        for slot in folded.group("shell"):
            if not slot.key[2]:
                self.shells.keep_open(slot.key[1], _read(slot.line, ShellStart).command)
                self.connection.expect(slot.key[1], partial(self.shells.end, slot.key[1]))

    def catch_up(self, missed: Missed) -> None:
        self._dialogs.cancel_all(but=missed.open_dialogs)
        self.stream.insert(missed.lines, missed.entries)
        said = [entry.text() for entry in missed.entries if entry.head.role == "user"]
        self._inbox.rejoin(said, missed.queue, missed.beginning, bool(missed.open_dialogs))
        self.delivery.take_in_typed()

    def _event(self, line: bytes) -> None:
        event = peek(line)
        if event.type == "message_update":
            self._writer.append(line)
        elif event.type == "tool_execution_update":
            self._tools.update(str(event.tool_call_id), line)
        elif event.type == "bash_execution_update":
            if self.shells.admits(event.id, len(line)):
                self._writer.append(line)
        elif report := report_in(line):
            if listener := self.listeners.get(report.event):
                listener(report.data)
        elif event.is_dialog:
            self._dialogs.open(self.connection, event, line)
        elif event.type == "extension_error" or event.notify_type in ("warning", "error"):
            self._notices.add(line)
        else:
            self._writer.append(with_field(line, "at", now_ms()) if event.type in _TIMED else line)
            self._follow(event)

    def _follow(self, event: Event) -> None:
        self.active_at = now_ms()
        match event.type:
            case "agent_start":
                self._run_end = "done"
                self._notices.run_started()
                self._life.apply(Signal.RUN_STARTED)
            case "tool_execution_end":
                self._tools.end(str(event.tool_call_id))
            case "agent_settled":
                self._tools.end()
                self.delivery.run_settled()
                self._life.apply(RunSettled("aborted" if event.aborted else self._run_end))
            case "compaction_start":
                self._life.apply(Signal.COMPACTION_STARTED)
            case "compaction_end":
                self._life.apply(Signal.COMPACTION_ENDED)
            case "queue_update":
                self.delivery.queue_changed(event)
                if self.stream.is_started:
                    self.delivery.take_in_typed()

    def note_prompt(self, text: str, is_steer: bool) -> None:
        self.last_prompt = LastPrompt(text[:_PREVIEW_CHARACTERS], is_steer, now_ms())

    def _entry(self, entry: Saved) -> None:
        self._writer.append(entry.record, entry.id)
        self._file_watch.ours.add(entry.id)
        match entry.head.role:
            case "user":
                sent = self._inbox.delivered(text := entry.text())
                self.note_prompt(sent.message if sent else text, bool(sent and sent.is_steer))
            case "assistant":
                self._run_end = _RUN_ENDS.get(entry.head.stop_reason, "done")
            case "bashExecution":
                self.shells.saved(entry.head.command)
        if entry.type == "model_change":
            self.refresh_state()

    def _session_started(self, data: msgspec.Raw) -> None:
        if (at := _read(data, PiLocation)).file != self._location.file:
            self.stream.detach()
            self._life.apply(Stop("moved", moved_to=at))

    def _save_failed(self, data: msgspec.Raw) -> None:
        """Nothing that this pi does from here on reaches the file."""
        self.stream.detach()
        cause = _read(data, str)
        self._life.apply(Stop("crash", f"pi could not write the session's file: {cause}."))

    def _shell_typed(self, data: msgspec.Raw) -> None:
        shell = _read(data, _Shell)
        self.shells.start(shell.id, shell.command, shell.exclude_from_context)
        self.connection.expect(shell.id, partial(self.shells.end, shell.id))

    def _panel_changed(self, data: msgspec.Raw) -> None:
        self.emit(StateUpdate(TERMINAL_PANEL, is_open := _read(data, bool)))
        self._life.apply(Take(Hold.QUESTION) if is_open else Release(Hold.QUESTION))
