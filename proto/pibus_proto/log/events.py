"""The few fields of pi's events that pibus reads. The rest is passed on unparsed."""

import json
from typing import Any

import msgspec

from pibus_proto.wire import Message, decode

DIALOG_METHODS = ("select", "confirm", "input", "editor")
DELTA_TYPES = frozenset({"text_delta", "thinking_delta", "toolcall_delta"})

_NULL = msgspec.Raw(b"null")


class BlockEvent(Message, gc=False):
    type: str
    content_index: int = 0
    delta: msgspec.Raw = _NULL


class Event(Message, gc=False):
    """Extensions fill some of these fields, and may put anything there."""

    type: str
    id: Any = None
    cursor: str = ""
    assistant_message_event: BlockEvent | None = None
    usage: msgspec.Raw = _NULL
    delta: msgspec.Raw = _NULL
    message: msgspec.Raw = _NULL
    messages: msgspec.Raw = _NULL
    entry_id: str | None = None
    message_id: str = ""
    tool_call_id: Any = None
    method: Any = None
    status_key: Any = None
    status_text: Any = None
    widget_key: Any = None
    title: Any = None
    timeout: Any = None
    name: Any = None
    open: tuple[str, ...] = ()
    steering: tuple[Any, ...] = ()
    follow_up: tuple[Any, ...] = ()
    interrupted: bool = False
    aborted: Any = False
    notify_type: Any = None
    tool_name: Any = None

    @property
    def is_dialog(self) -> bool:
        return self.type == "extension_ui_request" and self.method in DIALOG_METHODS


class _Block(Message):
    text: str = ""


class _Result(Message):
    content: tuple[_Block, ...] = ()


class _Progress(Message):
    partial_result: _Result | None = None
    result: _Result | None = None


_event = msgspec.json.Decoder(Event)
_progress = msgspec.json.Decoder(_Progress)


def peek(line: bytes) -> Event:
    return decode(_event, line)


def tool_text(line: bytes) -> str:
    """The text in a tool's update or end."""
    try:
        progress = decode(_progress, line)
    except msgspec.DecodeError:
        return ""  # an extension's tool can put anything there
    result = progress.partial_result or progress.result or _Result()
    return "".join(block.text for block in result.content)


def escaped_delta(line: bytes, delta: msgspec.Raw) -> bytes:
    """A delta's text as the inside of a JSON string, so that deltas join by concatenation."""
    text = bytes(delta)
    if rb"\ufffd" in text:
        # `peek` may have mended half an emoji whose other half is in the next delta.
        record = json.loads(line)
        text = json.dumps(record.get("assistantMessageEvent", record)["delta"]).encode()
    return text[1:-1]
