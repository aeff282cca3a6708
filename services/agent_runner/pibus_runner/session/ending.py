"""What the log is told when a session's pi has ended."""

from dataclasses import dataclass, field
from typing import Self

from pibus_proto.api.site_api import SessionRef
from pibus_proto.records import ExitReason, Notice, PiExit
from pibus_proto.wire import encode, now_ms
from pibus_runner.session import file_end
from pibus_runner.session.agent import Agent
from pibus_runner.session.inbox import Inbox
from pibus_runner.session.log_writer import LogWriter
from pibus_runtime.bus.client import Bus

_CAUSES: dict[ExitReason, str] = {
    "runner_lost": "pibus ended unexpectedly while pi was running.",
    "shutdown": "pibus was shut down.",
    "lifetime": "The agent reached MAX_AGENT_LIFETIME_MS.",
    "stopped": "The agent was stopped.",
    "idle": "The agent was idle.",
    "moved": "The session's file changed.",
}
_SUMMARY_LOST = Notice("error", "summary_failed", "pi ended before the summary was finished.")


@dataclass
class Ending:
    reason: ExitReason
    interrupted: bool
    """It was in the middle of a run."""
    shells: list[str] = field(default_factory=list)
    """The shell commands whose entries the log has not seen."""
    summarizing: bool = False
    code: int | None = None
    error: str | None = None

    @classmethod
    def of(cls, agent: Agent, reason: ExitReason, error: str | None) -> Self:
        error = error or (None if reason in _CAUSES else agent.pi.cause())
        shells = agent.shells.commands
        return cls(reason, agent.running, shells, agent.compacting, agent.pi.code, error)

    async def record(self, bus: Bus, ref: SessionRef, writer: LogWriter, inbox: Inbox) -> None:
        cause, lost = self.error or _CAUSES[self.reason], list(self.shells)
        if self.interrupted or lost or inbox.having("accepted", "queued"):
            entries = await file_end.entries_after(bus, ref, writer.leaf)
            for entry in entries or ():
                writer.append(entry.record, entry.id)
                if entry.head.command in lost:
                    lost.remove(entry.head.command)
            if self.interrupted:
                inbox.set_aside(cause)
            said = [entry.text() for entry in entries or () if entry.head.role == "user"]
            inbox.pi_ended(cause, None if entries is None else said)
        for command in lost:
            text = f"pi ended before it had saved this shell command and its output: {command}"
            writer.append(encode(Notice("error", "shell_failed", text)))
        if self.summarizing and not self.interrupted:
            writer.append(encode(_SUMMARY_LOST))
        is_error = self.interrupted or self.reason in ("crash", "runner_lost", "lifetime")
        error = cause if is_error else None
        end = PiExit(self.code, error, self.reason, self.interrupted, writer.leaf, now_ms())
        writer.append(encode(end))
