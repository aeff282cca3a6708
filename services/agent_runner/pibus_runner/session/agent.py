"""A pi process serving a session: what its events mean, on their way to the log."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import structlog

from pibus_proto.api.runner_api import LastPrompt
from pibus_proto.log.events import Event, peek
from pibus_proto.log.saved import Saved
from pibus_proto.records import Notice, Record, SessionState, StateUpdate
from pibus_proto.wire import encode, now_ms, with_field
from pibus_runner.pi import responses
from pibus_runner.pi.bridging import Bridge, Place, report_in
from pibus_runner.pi.process import Pi, PiGone
from pibus_runner.pi.stream import AnchoredStream
from pibus_runner.session.dialogs import Dialogs
from pibus_runner.session.inbox import Inbox, Item
from pibus_runner.session.log_writer import LogWriter
from pibus_runner.session.other_writers import FileWatch
from pibus_runner.session.shells import Shells

log = structlog.get_logger()

RunEnd = Literal["done", "failed", "aborted"]

_TIMED = frozenset(
    {"agent_start", "turn_start", "tool_execution_start", "compaction_start", "auto_retry_start"}
)
_RUN_ENDS: dict[str, RunEnd] = {"error": "failed", "aborted": "aborted"}
_SHELL_SECONDS = 1.0
_MAY_HOLD_SECRETS = ("baseUrl", "headers")
_UNREADABLE = Notice("warning", "unreadable", "pi wrote an event that could not be read.")


@dataclass
class Hooks:
    changed: Callable[[RunEnd | None], None]
    """The agent's activity may have changed; with an argument, a run has ended."""
    moved: Callable[[Place], None]
    """An extension has moved pi to another file."""
    broken: Callable[[str], None]


class Agent:
    def __init__(
        self, pi: Pi, place: Place, writer: LogWriter, inbox: Inbox, dialogs: Dialogs, hooks: Hooks
    ) -> None:
        self.pi = pi
        self.bridge = Bridge(pi)
        self.shells = Shells(self.emit)
        self.running = False
        self.not_compacting = asyncio.Event()
        self.not_compacting.set()
        self.holds: set[str] = set()
        """Names of other work, such as a summary, that keeps the agent from being idle."""
        self.queue: tuple[tuple[Any, ...], tuple[Any, ...]] = (), ()
        """pi's steering and follow-up messages."""
        self.sending: Item | None = None
        self.lost_model = place.lost_model
        self.started_at = self.active_at = now_ms()
        self.last_prompt: LastPrompt | None = None
        self.file_watch = FileWatch(Path(place.file))
        self.stream = AnchoredStream(
            pi, Path(place.file), place.leaf, self._event, self._entry, hooks.broken
        )
        self._file = place.file
        self._writer = writer
        self._inbox = inbox
        self._dialogs = dialogs
        self._hooks = hooks
        self._run_end: RunEnd = "done"
        self._state: SessionState | None = None
        self.bridge.listeners["session_start"] = self._session_started
        self.bridge.listeners["approval"] = lambda on: self.emit(StateUpdate("approval", on))

    @property
    def compacting(self) -> bool:
        return not self.not_compacting.is_set()

    @property
    def engaged(self) -> bool:
        """At work that someone waits for."""
        return bool(self.running or self.compacting or self._dialogs or self.shells.any_running)

    @property
    def working(self) -> bool:
        return self.engaged or bool(self.holds)

    def emit(self, record: Record) -> None:
        self._writer.append(encode(record))

    @contextmanager
    def summarizing_a_branch(self) -> Iterator[None]:
        """pi counts that as a compaction, but does not announce it."""
        self._event(encode({"type": "compaction_start", "reason": "branch"}))
        try:
            yield
        finally:
            if self.pi.code is None:
                self._event(encode({"type": "compaction_end", "reason": "branch"}))

    async def stop(self) -> None:
        """pi writes a shell command and its output only when it ends, so that is aborted first."""
        with suppress(PiGone, TimeoutError):
            async with asyncio.timeout(_SHELL_SECONDS):
                while self.shells.any_running and self.pi.code is None:
                    self.shells.answered.clear()
                    await self.pi.ask(responses.command("abort_bash"))
                    await self.shells.answered.wait()
                    await self.stream.catch_up()
        await self.pi.stop()
        self.stream.finish()

    def refresh_state(self) -> asyncio.Future[bytes]:
        """Log the model and the other settings, if they have changed."""

        def compare(response: bytes) -> None:
            state = responses.data_of(response, SessionState)
            for name in _MAY_HOLD_SECRETS:
                (state.model or {}).pop(name, None)
            if state != self._state:
                self._state = state
                self.emit(state)

        return self.pi.ask(responses.command("get_state"), compare)

    def _event(self, line: bytes) -> None:
        try:
            event = peek(line)
        except msgspec.DecodeError as error:
            log.warning("pi wrote an unreadable line", error=str(error))
            self.emit(_UNREADABLE)
            return
        if event.type == "message_update":
            self._writer.append(line)
        elif event.type == "bash_execution_update":
            if self.shells.admits(event.id, len(line)):
                self._writer.append(line)
        elif report := report_in(line):
            self.bridge.receive(report)
        elif event.is_dialog:
            self._dialogs.open(self.pi, event, line)
        else:
            self._writer.append(with_field(line, "at", now_ms()) if event.type in _TIMED else line)
            self._follow(event)

    def _follow(self, event: Event) -> None:
        self.active_at = now_ms()
        ended = None
        match event.type:
            case "agent_start":
                self.running, self._run_end = True, "done"
            case "agent_settled":
                self.running, ended = False, self._run_end
                self._inbox.run_settled(not any(self.queue))
            case "compaction_start":
                self.not_compacting.clear()
            case "compaction_end":
                self.not_compacting.set()
            case "queue_update":
                self._queue_changed(event)
        self._hooks.changed(ended)

    def _queue_changed(self, event: Event) -> None:
        before, self.queue = self.queue, (event.steering, event.follow_up)
        for old, new in zip(before, self.queue, strict=True):
            if self.sending is not None and len(new) > len(old):
                self.sending.queued_as = new[-1]

    def _entry(self, entry: Saved) -> None:
        self._writer.append(entry.record, entry.id)
        self.file_watch.ours.add(entry.id)
        match entry.head.role:
            case "user":
                self._inbox.delivered(entry.text())
            case "assistant":
                self._run_end = _RUN_ENDS.get(entry.head.stop_reason, "done")
            case "bashExecution":
                self.shells.saved(entry.head.command)
        if entry.type == "model_change":
            self.refresh_state()

    def _session_started(self, data: msgspec.Raw) -> None:
        place = msgspec.json.decode(data, type=Place)
        if place.file != self._file:
            self.stream.detach()
            self._hooks.moved(place)
