"""Between an agent's bridge and the compactors. The agent never waits for any of this."""

import asyncio
import secrets
from collections import deque
from pathlib import Path

import msgspec

from pibus_proto import compaction as api
from pibus_proto.compaction import (
    CompactionStatus,
    Config,
    ContextOutline,
    Decision,
    DiagnosticEvent,
    Failures,
)
from pibus_proto.compaction_text import describe, parse_arguments, read_config
from pibus_proto.errors import Refusal
from pibus_proto.records import Notice, StateUpdate
from pibus_proto.wire import Message, now_ms
from pibus_runner.session.agent import Agent
from pibus_runner.session.life_cycle import Hold, Release, Take
from pibus_runner.session.session import Session
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

_CONFIG_BYTES = 2**16
_DECISION_SECONDS = 2.0
_RETRY_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
_UNSENT_EVENTS = 200
_STATUS_LINES = {"summarizing": "summarizing in the background", "ready": "summary ready"}
_STANDING_DOWN = "pi-press is loaded in this pi, so pibus leaves compaction to it."


class _Hello(Message):
    session: str = ""
    folders: tuple[str, ...] = ()
    """Where `pi-press.json` may be. An untrusted project's folder is not among them."""
    rival: bool = False


class CompactionRelay:
    def __init__(self, session: Session, bus: Bus, agent: Agent) -> None:
        self._life = session.life
        self._notices = session.notices
        self._agent = agent
        self._bus = bus
        self._tasks = tasks = session.tasks
        self._hello = _Hello()
        self._files: dict[str, str] | None = None
        self._config = Config()
        self._problems: list[str] = []
        self._status: CompactionStatus | None = None
        self._failures = Failures()
        self._events: deque[DiagnosticEvent] = deque(maxlen=_UNSENT_EVENTS)
        self._model = self._summary_model = ""
        self._outline: ContextOutline | None = None
        self._why: DiagnosticEvent | None = None
        self._newer = asyncio.Event()
        self._consulting: asyncio.Task[None] | None = None
        agent.listeners |= {
            "compaction_hello": self._greeted,
            "compaction_outline": self._outlined,
            "compaction_event": self._happened,
            "compaction_diagnostics": lambda data: tasks.spawn(self._diagnose(data)),
        }

    def _greeted(self, data: msgspec.Raw) -> None:
        self._hello, self._files = msgspec.json.decode(data, type=_Hello), None
        if self._hello.rival:
            self._show(CompactionStatus("pi_press"))
            self._warn(_STANDING_DOWN)
        else:
            self._configure()

    def _configure(self) -> None:
        files = {}
        for path in (Path(folder, "pi-press.json") for folder in self._hello.folders):
            try:
                if path.is_file():
                    with path.open("rb") as file:
                        content = file.read(_CONFIG_BYTES + 1)
                    if len(content) > _CONFIG_BYTES:
                        raise OSError(0, f"it is larger than {_CONFIG_BYTES // 1024} KiB")
                    files[str(path)] = content.decode("utf-8-sig", "replace")
            except OSError as error:
                self._warn(f"{path} is ignored: {error.strerror}.")
        if files != self._files:
            self._files = files
            self._config, self._problems = read_config(files)
            self._tasks.spawn(self._tell("compaction_configure", self._config))
        for problem in self._problems:
            self._warn(problem)

    def _outlined(self, data: msgspec.Raw) -> None:
        self._configure()
        self._outline = msgspec.json.decode(data, type=ContextOutline)
        self._model = self._outline.model
        self._newer.set()
        if self._consulting is None or self._consulting.done():
            self._consulting = self._tasks.spawn(self._consult())

    def _happened(self, data: msgspec.Raw) -> None:
        event = msgspec.json.decode(data, type=DiagnosticEvent)
        model = self._model
        match event.kind:
            case "started":
                self._summary_model = model
                self._life.apply(Take(Hold.SUMMARY))
                if self._why is not None:
                    self._keep(self._why, model)
            case "ready" | "failed":
                model = self._summary_model
                self._life.apply(Release(Hold.SUMMARY))
        if event.kind in ("ready", "native"):
            self._failures = Failures()
        elif event.kind == "failed" and event.reason not in ("cancelled", "void"):
            self._failures = Failures(self._failures.count + 1, now_ms())
        self._keep(event, model)

    def _keep(self, event: DiagnosticEvent, model: str) -> None:
        event.id, event.at = secrets.token_hex(8), now_ms()
        event.session, event.model = self._hello.session, model
        self._events.append(event)

    async def _consult(self) -> None:
        """Get a decision on the newest outline, and outlast a restart of the compactor."""
        pauses = iter(_RETRY_SECONDS)
        while (outline := self._outline) and not self._agent.connection.closed.is_set():
            self._newer.clear()
            outline.summarizing |= Hold.SUMMARY in self._life.now.holds  # it may be older
            decision = await self._ask(outline)
            self._why = decision.why if decision else None
            threshold = outline.window - outline.reserve_tokens
            offline = CompactionStatus("offline", outline.window, 0, threshold)
            self._show(decision.status if decision else offline)
            if (plan := decision and decision.plan) or outline.urgent:
                await self._tell("compaction_decide", plan)
                outline.urgent = False
            if decision is None and (pause := next(pauses, None)):
                await wait_for(self._newer, pause)
            elif not self._newer.is_set():
                return

    async def _ask(self, outline: ContextOutline) -> Decision | None:
        events = list(self._events)
        situation = api.Situation(self._config, outline, self._failures, now_ms(), events)
        try:
            decision = await self._bus.call(
                api.DECIDE, api.ANY_COMPACTOR, situation, _DECISION_SECONDS
            )
        except Refusal as refusal:
            log.debug("no decision on compaction", cause=refusal.message)
            return None
        sent = {event.id for event in events}
        while self._events and self._events[0].id in sent:
            self._events.popleft()
        return decision

    async def _diagnose(self, data: msgspec.Raw) -> None:
        try:
            text = msgspec.json.decode(data, type=str)
            query, as_json = parse_arguments(text, self._hello.session)
            found = await self._bus.call(api.DIAGNOSTICS, api.ANY_COMPACTOR, query)
            notice = Notice("info", "diagnostics", describe(found, as_json))
        except Refusal as refusal:
            notice = Notice("error", "diagnostics_failed", refusal.message)
        self._agent.emit(notice)
        self._in_terminal("show_notice", notice.message)

    def _in_terminal(self, operation: str, text: str | None) -> None:
        if self._agent.host == "terminal":
            self._agent.connection.tell_bridge(operation, text)

    async def _tell(self, operation: str, args: object) -> None:
        try:
            await self._agent.connection.call(operation, object, args)
        except Refusal as refusal:
            log.info("the bridge was not told", operation=operation, cause=refusal.message)

    def _show(self, status: CompactionStatus) -> None:
        if status != self._status and not self._agent.connection.closed.is_set():
            self._status = status
            self._agent.emit(StateUpdate("compaction", status))
            self._in_terminal("show_status", _STATUS_LINES.get(status.phase))

    def _warn(self, text: str) -> None:
        self._notices.warn_once("compaction_settings", text)
