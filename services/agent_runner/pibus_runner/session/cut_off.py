"""What only the log has of the work that pi's end has cut off, for the next pi to save."""

import json

import msgspec

from pibus_proto.log.events import peek, tool_text
from pibus_proto.log.fold import FoldedLog, Slot
from pibus_proto.records import ShellStart
from pibus_proto.wire import Message

_OUTPUT_CHARACTERS = 50_000  # as much as pi itself keeps


class Shell(Message):
    command: str
    output: str
    exclude_from_context: bool


def answer(folded: FoldedLog, kind: str) -> str:
    """The `text` or the `thinking` of the unfinished answer."""
    text = ""
    for slot in folded.slots.values():
        if slot.key[0] == "delta" and b'"%b_delta"' % kind.encode() in slot.line:
            text += deltas(slot)
        elif slot.key[0] == "block" and slot.key[2] == f"{kind}_end":
            text += json.loads(slot.line)["assistantMessageEvent"]["content"]
    return _whole(text)


def tools(folded: FoldedLog) -> list[dict[str, object]]:
    return [
        {"toolCallId": start.key[1], "toolName": peek(start.line).tool_name, "output": output}
        for start, output in _with_output(folded, "tool", "tool_execution_start")
    ]


def shells(folded: FoldedLog) -> list[Shell]:
    found = _with_output(folded, "shell", "")
    starts = [(msgspec.json.decode(slot.line, type=ShellStart), output) for slot, output in found]
    return [Shell(start.command, output, start.exclude_from_context) for start, output in starts]


def _with_output(folded: FoldedLog, group: str, first: str) -> list[tuple[Slot, str]]:
    slots, output = folded.group(group), dict[str, list[str]]()
    for slot in slots:
        text = deltas(slot) if slot.text is not None else tool_text(slot.line)
        output.setdefault(slot.key[1], []).append(text)
    starts = [slot for slot in slots if slot.key[2] == first]
    return [(s, _whole("".join(output[s.key[1]]))[-_OUTPUT_CHARACTERS:]) for s in starts]


def deltas(slot: Slot) -> str:
    return str(json.loads(b'"%b"' % bytes(slot.text or b"")))


def _whole(text: str) -> str:
    """An emoji can be split between two deltas."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
