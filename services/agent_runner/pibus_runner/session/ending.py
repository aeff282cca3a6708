"""What the log is told when a session's pi has ended."""

from dataclasses import dataclass, replace
from typing import Self

from pibus_proto.api.site_api import SessionRef
from pibus_proto.log.fold import CUT_OFF_SHELLS
from pibus_proto.records import ExitReason, Notice, PiExit, StateUpdate
from pibus_proto.wire import encode, now_ms
from pibus_runner.session import cut_off, file_end
from pibus_runner.session.agent import Agent
from pibus_runner.session.inbox import Inbox
from pibus_runner.session.life_cycle import RunIs, State, Stop
from pibus_runner.session.log_writer import LogWriter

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
    stop: Stop
    interrupted: bool
    """It was in the middle of a run."""
    code: int | None = None

    @classmethod
    def of(cls, agent: Agent, stop: Stop, state: State) -> Self:
        if stop.reason not in _CAUSES:
            stop = replace(stop, error=stop.error or agent.connection.cause)
        is_running = state.run is RunIs.RUNNING
        return cls(stop, is_running, agent.exit_code)

    async def record(self, ref: SessionRef, writer: LogWriter, inbox: Inbox) -> None:
        await writer.stored()
        reason, lost = self.stop.reason, cut_off.shells(writer.folded)
        cause = self.stop.error or _CAUSES[reason]
        if self.interrupted or lost or inbox.having("accepted", "queued"):
            entries = await file_end.entries_after(ref.file, writer.leaf)
            for entry in entries or ():
                writer.append(entry.record, entry.id)
                if same := [shell for shell in lost if shell.command == entry.head.command]:
                    lost.remove(same[0])
            if self.interrupted:
                inbox.set_aside(cause)
            said = [entry.text() for entry in entries or () if entry.head.role == "user"]
            inbox.pi_ended(cause, None if entries is None else said)
        if lost:
            writer.append(encode(StateUpdate(CUT_OFF_SHELLS, lost)))
        if writer.folded.compacting and not self.interrupted:
            writer.append(encode(_SUMMARY_LOST))
        is_error = self.interrupted or reason in ("crash", "runner_lost", "lifetime")
        error = cause if is_error else None
        end = PiExit(self.code, error, reason, self.interrupted, writer.leaf, now_ms())
        writer.append(encode(end))
