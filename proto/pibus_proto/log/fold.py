"""The fold: a session's log, reduced to the records that still matter.

Rules:

- A record is kept in a slot. A later record with the same key takes the slot.
- A record is dropped only by a later one that makes a client forget it (docs/protocol.md), and that
  one is kept, or is an entry of the file. So a client at any position that gets the later slots and
  the later entries ends in the state of one that got every record.
- Entries are not kept: the file has them, and `leaf` says how far the log has announced it.
- Consecutive deltas share a slot, from which any end can be cut.
"""

from collections.abc import Collection
from typing import Self

import msgspec

from pibus_proto.log.cursor import Cursor
from pibus_proto.log.events import DELTA_TYPES, Event, escaped_delta, peek
from pibus_proto.log.saved import MessageHead, message_head
from pibus_proto.records import InboxItem, PiExit, StateUpdate, UserPrompt
from pibus_proto.wire import encode

Key = tuple[str, str, str]
"""A group of records that end together, an id within it, and a part."""

RUN_START: Key = ("state", "agent_start", "")
RUN_END: Key = ("state", "agent_settled", "")
PI_START: Key = ("state", "pi_start", "")
PI_EXIT: Key = ("state", "pi_exit", "")
INTERRUPTION: Key = ("state", "pi_exit", "interrupted")
_INTERRUPTION_END: Key = ("state", "interruption_end", "")
SESSION_STATE: Key = ("state", "session_state", "")
INBOX: Key = ("state", "inbox", "")
ANSWER_START: Key = ("block", "", "start")

HOST = "host"
"""The `state_update` that says whether the session is in a terminal."""
TERMINAL_PANEL = "terminal_panel"
"""The `state_update` that says whether an extension's panel is open there."""
CUT_OFF_SHELLS = "cut_off_shells"
"""The `state_update` with the shell commands that the next pi is to save."""
BACKGROUND = "background"
"""The `state_update` with the `BackgroundJob`s of the session's pi."""
ENDED_WORK = "ended_work"
"""The `state_update` with the `EndedWork` that the next pi is to save."""

NOTICES_KEPT = 20
_EPOCHS_KEPT = 32
_CURSOR_FIELD = b',"cursor":"'

_ANSWER = ("block", "delta")
_ENDS_WITH_PI = ("process", "run", "dialog", "shell")

_LATEST: dict[str, Key] = {
    "turn_start": ("run", "turn", ""),
    "auto_retry_start": ("run", "retry", ""),
    "auto_retry_end": ("run", "retry", ""),
    "queue_update": ("process", "queue", ""),
    "compaction_start": ("process", "compaction", ""),
    "compaction_end": ("process", "compaction", ""),
    "summarization_retry_scheduled": ("process", "summary_retry", ""),
    "summarization_retry_attempt_start": ("process", "summary_retry", ""),
    "summarization_retry_finished": ("process", "summary_retry", ""),
    "session_state": SESSION_STATE,
    "session_info_changed": ("state", "session_info_changed", ""),
    "thinking_level_changed": ("state", "thinking_level_changed", ""),
}

_inbox_items = msgspec.json.Decoder(list[InboxItem])


class Slot(msgspec.Struct, array_like=True, gc=False):
    key: Key
    position: int
    line: bytes
    """The record without its cursor. For deltas, the part before their text."""
    text: bytearray | None = None
    offsets: list[int] = []
    """Where in `text` each delta starts. The last is at `position`, each other one before."""

    def text_after(self, position: int) -> bytearray:
        unseen = min(self.position - position, len(self.offsets))
        return (self.text or bytearray())[self.offsets[-unseen] :]


class Snapshot(msgspec.Struct):
    """A `FoldedLog` on the bus and in the store."""

    cursor: Cursor = Cursor()
    epochs: dict[str, int] = {}
    floor: int = 0
    run_leaf: str = ""
    running: bool = False
    alive: bool = False
    slots: list[Slot] = []


class FoldedLog:
    def __init__(self) -> None:
        self.epoch = ""
        self.position = 0
        self.leaf = ""
        self.epochs: dict[str, int] = {}
        """The last position of each earlier ownership that this one continues."""
        self.floor = 0
        """The log before this position was lost before it was folded."""
        self.run_leaf = ""
        """The last entry before the latest run."""
        self.running = False
        self.alive = False
        self.slots: dict[Key, Slot] = {}

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.epoch, self.position, self.leaf)

    def snapshot(self) -> Snapshot:
        slots = list(self.slots.values())
        return Snapshot(
            self.cursor, self.epochs, self.floor, self.run_leaf, self.running, self.alive, slots
        )

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        self = cls()
        self.epoch, self.position, self.leaf = msgspec.structs.astuple(snapshot.cursor)
        self.epochs, self.floor, self.run_leaf = snapshot.epochs, snapshot.floor, snapshot.run_leaf
        self.running, self.alive = snapshot.running, snapshot.alive
        self.slots = {slot.key: slot for slot in snapshot.slots}
        return self

    def continues(self, cursor: Cursor) -> bool:
        """Whether this is a later state of the very log that gave out the cursor."""
        if not cursor.epoch:
            return cursor.position == 0
        last = self.position if cursor.epoch == self.epoch else self.epochs.get(cursor.epoch, -1)
        return self.floor <= cursor.position <= last

    @property
    def compacting(self) -> bool:
        slot = self.slots.get(_LATEST["compaction_start"])
        return slot is not None and peek(slot.line).type == "compaction_start"

    def value(self, name: str) -> object:
        """That of the latest `state_update` with this name."""
        slot = self.slots.get(("value", name, ""))
        return msgspec.json.decode(slot.line, type=StateUpdate).value if slot else None

    def group(self, name: str) -> list[Slot]:
        return [slot for key, slot in self.slots.items() if key[0] == name]

    def prompts(self) -> list[UserPrompt]:
        """The messages in the inbox."""
        return [msgspec.json.decode(slot.line, type=UserPrompt) for slot in self.group("inbox")]

    @property
    def is_unfinished(self) -> bool:
        """Whether it has anything for the user that the session's file lacks."""
        is_cut_off = self.running or self.interruption() or self.value(CUT_OFF_SHELLS)
        return bool(is_cut_off or self.group("inbox") or self.group("shell"))

    def interruption(self) -> PiExit | None:
        slot = None if _INTERRUPTION_END in self.slots else self.slots.get(INTERRUPTION)
        return msgspec.json.decode(slot.line, type=PiExit) if slot else None

    def apply(self, lines: bytes) -> None:
        """Fold the next records of the log, each with its cursor."""
        for line in lines.split(b"\n"):
            try:
                event = peek(line)
            except msgspec.DecodeError:  # nested so deeply that only its writer could read it
                self._advance(last_cursor(line))
                continue
            block = event.assistant_message_event
            if block is not None and block.type in DELTA_TYPES:
                self.position += 1
                self._extend("delta", str(block.content_index), event, line, block.delta)
            else:
                self._advance(Cursor.parse(event.cursor))
                self._fold(event, line[: line.rindex(_CURSOR_FIELD)] + b"}")

    def supersede(self, message: MessageHead) -> None:
        """Drop the progress of a message that the file now has."""
        if message.role == "assistant":
            self._drop(*_ANSWER)
        elif message.role == "toolResult":
            self._drop_id("tool", str(message.tool_call_id))

    def _advance(self, cursor: Cursor) -> None:
        if cursor.epoch != self.epoch and self.epoch:
            kept = list(self.epochs.items())[1 - _EPOCHS_KEPT :]
            self.epochs = dict([*kept, (self.epoch, self.position)])
        self.epoch, self.position, self.leaf = cursor.epoch, cursor.position, cursor.leaf

    def _fold(self, event: Event, line: bytes) -> None:
        match event.type:
            case kind if kind in _LATEST:
                self._put(_LATEST[kind], line)
            case "state_update":
                self._put(("value", str(event.name), ""), line)
            case "pi_start" | "pi_exit" | "agent_start" | "agent_settled":
                self._fold_life(event, line)
            case "interruption_end":
                self._drop(*_ANSWER, "tool")
                self._put(_INTERRUPTION_END, line)
            case "message_start" if message_head(event.message).role == "assistant":
                self._drop(*_ANSWER)
                self._put(ANSWER_START, line)
            case "message_update" if block := event.assistant_message_event:
                self._drop_id("delta", str(block.content_index))
                self._put(("block", str(block.content_index), block.type), line)
            case "message_end" if event.entry_id:
                self.supersede(message_head(event.message))
            case "tool_execution_start" | "tool_execution_update" | "tool_execution_end":
                call, start = ("tool", str(event.tool_call_id)), "tool_execution_start"
                self.slots = {k: s for k, s in self.slots.items() if k[:2] != call or k[2] == start}
                self._put((*call, event.type), line)
            case "tool_output":
                self._extend("tool", event.id, event, line, event.delta)
            case "remote_user_prompt":
                self._put(("inbox", event.message_id, ""), line)
            case "inbox_update":
                self._list(INBOX, line, [i.id for i in _inbox_items.decode(event.messages)])
            case "dialogs_update":
                self._list(("state", "dialog", ""), line, event.open)
            case "shells_update":
                self._list(("state", "shell", ""), line, event.open)
            case "shell_start":
                self._put(("shell", event.id, ""), line)
            case "bash_execution_update":
                self._extend("shell", event.id, event, line, event.delta)
            case "shell_end":
                self._put(("shell", event.id, "end"), line)
            case "extension_ui_request":
                self._fold_interface(event, line)
            case "extension_frame":
                self._put(("process", "frame", str(event.name)), line)
            case "extension_error" | "notice":
                self._notice(line)

    def _fold_life(self, event: Event, line: bytes) -> None:
        match event.type:
            case "agent_start":
                self.run_leaf = self.run_leaf if self.running else self.leaf
                self._drop(*_ANSWER, "tool", "notice")
                self.slots.pop(INTERRUPTION, None)
                self.slots.pop(_INTERRUPTION_END, None)
                self._put(RUN_START, line)
            case "agent_settled":
                self._drop(*_ANSWER, "tool", "run")
                self._put(RUN_END, line)
            case _:
                self.alive = event.type == "pi_start"
                self._drop(*_ENDS_WITH_PI)
                self.slots.pop(PI_EXIT, None)
                ended = INTERRUPTION if event.interrupted else PI_EXIT
                self._put(PI_START if self.alive else ended, line)
        self.running = event.type == "agent_start"

    def _fold_interface(self, event: Event, line: bytes) -> None:
        if event.is_dialog:
            self._put(("dialog", event.id, ""), line)
        elif event.method in ("setStatus", "setWidget", "setTitle"):
            self._put(("process", event.method, str(event.status_key or event.widget_key)), line)
        elif event.method == "notify":
            self._notice(line)

    def _put(self, key: Key, line: bytes) -> None:
        self.slots.pop(key, None)  # slots stay in the order of their positions
        self.slots[key] = Slot(key, self.position, line)

    def _extend(self, group: str, name: str, event: Event, line: bytes, delta: msgspec.Raw) -> None:
        text = escaped_delta(line, delta)
        last = next(reversed(self.slots.values()), None)
        if (
            last is None
            or last.text is None
            or last.position != self.position - 1
            or last.key[:2] != (group, name)
        ):
            key = (group, name, str(self.position))
            self.slots[key] = Slot(key, self.position, _head(event), bytearray(text), [0])
        else:
            last.offsets.append(len(last.text))
            last.text += text
            last.position = self.position

    def _notice(self, line: bytes) -> None:
        self._put(("notice", str(self.position), ""), line)
        for slot in self.group("notice")[:-NOTICES_KEPT]:
            del self.slots[slot.key]

    def _list(self, key: Key, line: bytes, ids: Collection[str]) -> None:
        """The event lists all that remain of the group which its key names."""
        self.slots = {k: s for k, s in self.slots.items() if k[0] != key[1] or k[1] in ids}
        self._put(key, line)

    def _drop(self, *groups: str) -> None:
        self.slots = {key: slot for key, slot in self.slots.items() if key[0] not in groups}

    def _drop_id(self, group: str, name: str) -> None:
        self.slots = {key: slot for key, slot in self.slots.items() if key[:2] != (group, name)}


def _head(event: Event) -> bytes:
    """A delta's record up to where its text begins."""
    record: dict[str, object] = {"id": event.id, "delta": ""}
    if block := event.assistant_message_event:
        inner = {"type": block.type, "contentIndex": block.content_index, "delta": ""}
        record = {"usage": event.usage, "assistantMessageEvent": inner}
    return encode({"type": event.type, **record}).rstrip(b"}")[:-1]


def last_cursor(lines: bytes) -> Cursor:
    """The cursor of the last of some records from the log."""
    return Cursor.parse(lines[lines.rindex(_CURSOR_FIELD) + len(_CURSOR_FIELD) : -2].decode())
