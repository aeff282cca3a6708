"""An entry of a session's file, as the record that announces it on a socket."""

from typing import Any, Self

import msgspec

from pibus_proto.wire import Message, decode, encode

STREAMED_ROLES = frozenset({"system", "user", "assistant", "toolResult"})
"""The roles whose `message_end` pi follows with a `message` entry."""

_NULL = msgspec.Raw(b"null")


class _Entry(Message):
    type: Any = ""
    id: Any = ""
    parent_id: Any = None
    timestamp: Any = None
    message: msgspec.Raw = _NULL


class MessageHead(Message):
    """What tells one message from another, in an event and in the file alike."""

    role: str = ""
    timestamp: Any = None
    tool_call_id: Any = None
    is_error: Any = False
    stop_reason: Any = None
    command: Any = None


class _Content(Message):
    content: Any = ""


_entry = msgspec.json.Decoder(_Entry)
_head = msgspec.json.Decoder(MessageHead)
_content = msgspec.json.Decoder(_Content)


def message_head(message: msgspec.Raw) -> MessageHead:
    try:
        return _head.decode(message)
    except msgspec.ValidationError:
        return MessageHead()  # not a message that pi would write, so it has no role


class Saved(msgspec.Struct):
    id: str
    parent_id: Any
    type: str
    head: MessageHead
    message: msgspec.Raw
    record: bytes

    @classmethod
    def parse(cls, raw: msgspec.Raw | bytes) -> Self:
        entry = decode(_entry, bytes(raw))
        head = message_head(entry.message) if entry.type == "message" else MessageHead()
        record: dict[str, Any] = {"type": "entry_appended", "entry": msgspec.Raw(raw)}
        if head.role in STREAMED_ROLES:
            record = {
                "type": "message_end",
                "message": entry.message,
                "entryId": entry.id,
                "parentId": entry.parent_id,
                "savedAt": entry.timestamp,
            }
        return cls(
            str(entry.id), entry.parent_id, str(entry.type), head, entry.message, encode(record)
        )

    def blocks(self) -> list[dict[str, Any]]:
        """The message's content as a list of blocks."""
        content = _content.decode(self.message).content
        if isinstance(content, list):
            return [block for block in content if isinstance(block, dict)]
        return [{"type": "text", "text": content}]

    def text(self) -> str:
        return "".join(str(b.get("text")) for b in self.blocks() if b.get("type") == "text")
