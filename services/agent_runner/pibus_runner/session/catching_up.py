"""Bringing the log up to a pi that was at work before this runner came to it.

That is a terminal's pi, or one whose last runner has ended. The bridge reports the entries that the
log lacks and the records that still hold. What the log has of them already is left out, so that a
client which only joins deltas sees no word twice.
"""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.events import peek
from pibus_proto.log.fold import ANSWER_START, RUN_START, FoldedLog
from pibus_proto.log.replay import spelled_out_records
from pibus_proto.log.saved import Saved, message_head
from pibus_proto.wire import Message
from pibus_runner.pi.bridging import report_in
from pibus_runner.pi.connection import Connection
from pibus_runner.session import cut_off

_SPELLED_ENTRIES = 50
_SAID_ONCE = (b'{"type":"extension_error"', b'"method":"notify"')

Fields = dict[str, Any]


class _Report(Message):
    entries: list[msgspec.Raw]
    records: list[msgspec.Raw]
    open: list[str]
    beginning: bool


class Missed(Message):
    lines: list[bytes]
    """Events, with the record of each entry in its place."""
    entries: list[Saved]
    open_dialogs: list[str]
    """Those of the log that still wait for an answer."""
    queue: list[str]
    beginning: bool
    """pi has begun a run, and has not written its first message yet."""


async def missed(connection: Connection, folded: FoldedLog, since: str) -> Missed:
    """Afterwards the connection's unread lines are those that follow."""
    asked = [json.loads(slot.line) for slot in folded.group("dialog")]
    questions = [{name: each.get(name) for name in ("id", "method", "title")} for each in asked]
    await connection.call("attach", object, {"since": since, "questions": questions})
    for index, line in reversed(list(enumerate(connection.unread))):
        if (found := report_in(line)) and found.event == "attached":
            earlier, connection.unread = connection.unread[:index], connection.unread[index + 1 :]
            notices = [old for old in earlier if any(sign in old[:200] for sign in _SAID_ONCE)]
            return _from_report(msgspec.json.decode(found.data, type=_Report), folded, notices)
    raise Refusal("internal", "The bridge did not say what pi is doing.")


def _from_report(report: _Report, folded: FoldedLog, notices: list[bytes]) -> Missed:
    entries = [*map(Saved.parse, report.entries)]
    records: list[Fields] = [json.loads(bytes(raw)) for raw in report.records]
    # The start of a run comes before its entries, since it clears what a client has of an answer.
    is_running = any(record["type"] == "agent_start" for record in records)
    starts = is_running and not (folded.running and RUN_START in folded.slots)
    lines = [_line({"type": "agent_start"})] if starts else []
    for entry in entries:
        if entry.head.role == "assistant" and len(entries) <= _SPELLED_ENTRIES:
            answer = [*map(json.loads, spelled_out_records(entry))]
            answer[0]["message"]["timestamp"] = entry.head.timestamp
            lines += map(_line, _unseen(answer, folded))
        lines.append(entry.record)
    lines += map(_line, _unseen(records, folded))
    queues = [r["steering"] + r["followUp"] for r in records if r["type"] == "queue_update"]
    return Missed(lines + notices, entries, report.open, [*queues, []][0], report.beginning)


def _unseen(records: list[Fields], folded: FoldedLog) -> Iterator[Fields]:
    start = folded.slots.get(ANSWER_START)
    begun = start and message_head(peek(start.line).message).timestamp
    is_same_answer = False
    for record in records:
        match record["type"]:
            case "agent_start":
                continue
            case "message_start" if is_same_answer := record["message"]["timestamp"] == begun:
                continue
            case "message_update" if is_same_answer and not _trim(record, folded):
                continue
            case "tool_execution_start" as kind:
                if ("tool", record["toolCallId"], kind) in folded.slots:
                    continue
        yield record


def _trim(record: Fields, folded: FoldedLog) -> bool:
    """Cut from an update what the log has of it. False if nothing is left."""
    update = record["assistantMessageEvent"]
    block, (kind, _, step) = str(update["contentIndex"]), update["type"].partition("_")
    if any(("block", block, known) in folded.slots for known in (update["type"], f"{kind}_end")):
        return False
    if step == "delta":
        logged = "".join(cut_off.deltas(s) for s in folded.group("delta") if s.key[1] == block)
        rest = _units(update["delta"])[len(_units(logged)) :]
        update["delta"] = rest.decode("utf-16-le", "surrogatepass")
    return step != "delta" or bool(update["delta"])


def _units(text: str) -> bytes:
    """As JavaScript counts: an emoji can be split between two deltas."""
    return text.encode("utf-16-le", "surrogatepass")


def _line(record: Fields) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode()
