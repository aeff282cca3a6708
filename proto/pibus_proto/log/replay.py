"""Catch-up: the records that take a client from its cursor to the present.

Each has a cursor from which the rest can be asked for again, so a replay may itself be cut.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pibus_proto.log import fold
from pibus_proto.log.cursor import Cursor
from pibus_proto.log.fold import FoldedLog, Slot
from pibus_proto.log.saved import Saved
from pibus_proto.wire import encode, with_field


def replay(
    folded: FoldedLog, cursor: Cursor, entries: list[Saved], spelled_out: bool = False
) -> tuple[list[bytes], Cursor]:
    """Return the records and the cursor after them. `entries` follow `cursor.leaf` in the file.

    `spelled_out` is for clients that draw deltas and tool events but not `message_end`.
    """
    slots = [slot for slot in folded.slots.values() if slot.position > cursor.position]
    if cursor.position == 0:
        needless = _needless_at_first(folded, bool(entries))
        slots = [slot for slot in slots if slot.key not in needless]
    # Entries end earlier progress, so they come before all of it: right after the run's start.
    split = next((i + 1 for i, slot in enumerate(slots) if slot.key == fold.RUN_START), 0)

    records: list[bytes] = []
    position, leaf = cursor.position, cursor.leaf

    def send(record: bytes) -> None:
        records.append(with_field(record, "cursor", str(Cursor(folded.epoch, position, leaf))))

    for position, record in _joined(slots[:split], cursor.position):  # noqa: B007 (`send` reads it)
        send(record)
    for entry in entries:
        for record in spelled_out_records(entry) if spelled_out else ():
            send(record)
        leaf = entry.id
        send(entry.record)
    for position, record in _joined(slots[split:], cursor.position):  # noqa: B007
        send(record)
    return records, Cursor(folded.epoch, folded.position, leaf)


def _needless_at_first(folded: FoldedLog, has_entries: bool) -> set[fold.Key]:
    """Records that are kept only to end something which a new client never saw."""
    keys = set() if folded.alive else {fold.PI_START, fold.PI_EXIT}
    if folded.running or fold.INTERRUPTION in folded.slots:
        return keys | {fold.RUN_END}
    return keys if has_entries else keys | {fold.RUN_START, fold.RUN_END}


def _joined(slots: list[Slot], after: int) -> Iterator[tuple[int, bytes]]:
    for _, group in groupby(slots, lambda slot: slot.key if slot.text is None else slot.key[:2]):
        run = list(group)
        last = run[-1]
        if last.text is None:
            yield last.position, last.line
        else:
            text = b"".join(slot.text_after(after) for slot in run)
            yield last.position, last.line + text + (b'"}}' if last.key[0] == "delta" else b'"}')


def spelled_out_records(entry: Saved) -> Iterator[bytes]:
    """The events that would have led up to an entry."""
    if entry.head.role == "toolResult":
        result = {"content": entry.blocks()}
        call = {"toolCallId": entry.head.tool_call_id, "isError": entry.head.is_error}
        yield encode({"type": "tool_execution_end", "result": result, **call})
    elif entry.head.role == "assistant":
        yield encode({"type": "message_start", "message": {"role": "assistant", "content": []}})
        for index, block in enumerate(entry.blocks()):
            kind = block.get("type")
            if kind in ("text", "thinking"):
                yield _update(f"{kind}_delta", index, delta=block.get(str(kind)))
            elif kind == "toolCall":
                yield _update("toolcall_start", index, id=block.get("id"), toolCall=block)
                yield _update("toolcall_end", index, toolCall=block)


def _update(kind: str, index: int, **fields: Any) -> bytes:
    event = {"type": kind, "contentIndex": index, **fields}
    return encode({"type": "message_update", "assistantMessageEvent": event})
