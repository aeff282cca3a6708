"""What the log is told when a session's pi has ended."""

from pibus_proto.log.fold import CUT_OFF_SHELLS, HOST, TERMINAL_PANEL
from pibus_proto.log.saved import STREAMED_ROLES
from pibus_proto.records import ExitReason, Notice, PiExit, StateUpdate
from pibus_proto.wire import encode, now_ms
from pibus_runner.session import background, cut_off, session_file
from pibus_runner.session.agent import Agent
from pibus_runner.session.inbox import Inbox
from pibus_runner.session.life_cycle import RunEnd, Stop
from pibus_runner.session.log_writer import LogWriter

_CAUSES: dict[ExitReason, str] = {
    "runner_lost": "pibus ended unexpectedly while pi was running.",
    "shutdown": "pibus was shut down.",
    "lifetime": "The agent reached MAX_AGENT_LIFETIME_MS.",
    "stopped": "The agent was stopped.",
    "idle": "The agent was idle.",
    "moved": "The session's file changed.",
    "terminal": "The terminal was closed.",
    "handover": "A terminal has taken the session over.",
}
_UNASKED = ("crash", "runner_lost")
_SUMMARY_LOST = Notice("error", "summary_failed", "pi ended before the summary was finished.")


async def record_end(
    file: str, writer: LogWriter, inbox: Inbox, stop: Stop, agent: Agent | None
) -> RunEnd | None:
    """Return how a run has ended that the log has as running, if pi had finished it unseen."""
    await writer.stored()
    folded = writer.folded
    if not folded.alive and not inbox.having("accepted", "queued"):
        return None
    finished: RunEnd | None = None
    in_terminal, interrupted = folded.value(HOST) == "terminal", folded.running
    is_closed = in_terminal and stop.reason in _UNASKED and not stop.error
    reason, lost = "terminal" if is_closed else stop.reason, cut_off.shells(folded)
    cause = stop.error or _CAUSES.get(reason) or (agent.connection.cause if agent else "")
    # Only a reload ends an agent as idle while it has background work.
    why = "pi was reloaded." if reason == "idle" else cause
    await background.end_with_agent(writer, None if stop.moved_to else why)
    if interrupted or lost or inbox.having("accepted", "queued"):
        entries = await session_file.entries_after(file, writer.leaf)
        for entry in entries or ():
            writer.append(entry.record, entry.id)
            if same := [shell for shell in lost if shell.command == entry.head.command]:
                lost.remove(same[0])
        said = [entry.text() for entry in entries or () if entry.head.role == "user"]
        messages = [entry.head for entry in entries or () if entry.head.role in STREAMED_ROLES]
        if interrupted and messages and messages[-1].stop_reason == "stop":
            interrupted = len(inbox.having("accepted", "queued")) > len(said)
            finished = None if interrupted else "done"
        if finished:
            writer.append(encode({"type": "agent_settled"}))
        if interrupted:
            inbox.set_aside(cause)
        inbox.pi_ended(cause, None if entries is None else said)
    if lost:
        writer.emit(StateUpdate(CUT_OFF_SHELLS, lost))
    if folded.value(TERMINAL_PANEL):
        writer.emit(StateUpdate(TERMINAL_PANEL, False))
    if in_terminal:
        writer.emit(StateUpdate(HOST, "pibus"))
    if folded.compacting and not interrupted:
        writer.emit(_SUMMARY_LOST)
    error = cause if interrupted or reason in (*_UNASKED, "lifetime") else None
    code = agent.exit_code if agent else None
    writer.emit(PiExit(code, error, reason, interrupted, writer.leaf, now_ms()))
    return finished
