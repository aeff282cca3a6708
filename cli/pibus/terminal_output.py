"""What a session's records mean to someone at a terminal. No I/O."""

import codecs
import json
from typing import Any, Literal

import msgspec

from pibus.inert_text import one_line
from pibus_proto.log.events import DIALOG_METHODS
from pibus_proto.wire import Message, decode


class _ContentBlock(Message):
    type: str = ""
    text: str = ""


class ChatMessage(Message):
    role: str = ""
    content: str | list[_ContentBlock] = ""
    stop_reason: str = ""
    error_message: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "".join(block.text for block in self.content if block.type == "text")


class _Change(Message):
    type: str
    delta: str = ""


class ShownRecord(Message):
    """The fields that are told, of any record. Extensions may put anything in some."""

    type: str
    cursor: str | None = None
    id: Any = None
    message: Any = None
    assistant_message_event: _Change | None = None
    tool_name: Any = None
    args: Any = None
    method: Any = None
    title: Any = None
    reason: Any = None
    error: Any = None
    error_message: Any = None
    code: Any = None
    success: Any = None
    data: Any = None
    file: Any = None
    site: Any = None
    reset: Any = None

    @property
    def chat_message(self) -> ChatMessage:
        return msgspec.convert(self.message, ChatMessage)


_record = msgspec.json.Decoder(ShownRecord)


def read(line: bytes) -> ShownRecord:
    return decode(_record, line)


def remark(record: ShownRecord) -> str | None:
    """One line about what happens beside the conversation."""
    match record.type:
        case "tool_execution_start":
            text = f"{record.tool_name} {msgspec.json.encode(record.args).decode()}"
        case "extension_ui_request" if record.method in DIALOG_METHODS:
            text = f"waiting for an answer in the page: {record.title}"
        case "auto_retry_start":
            text = f"retrying after: {record.error_message}"
        case "compaction_start":
            text = "compacting"
        case "notice":
            text = str(record.message)
        case _:
            return None
    return one_line(text)


def headline(record: ShownRecord) -> str | None:
    """One line for a record that is worth one. A message is told when it is whole."""
    match record.type:
        case "message_end" if (said := record.chat_message).role != "system":
            text = said.error_message or said.text
            return one_line(f"{said.role}: {text}") if text else None
        case "pi_exit":
            return one_line(f"pi ended: {record.error or record.reason}")
        case "pi_start":
            return one_line(f"pi started on {record.file}")
        case "agent_settled":
            return "settled"
    return remark(record)


class RunOutput:
    """The text of one run, each piece once, whether it arrives as deltas or folded."""

    def __init__(self) -> None:
        self.outcome: Literal["done", "failed", "aborted"] | None = None
        self.cause = ""
        self._last = ChatMessage()
        self._shown = 0
        """How much of the current message has been returned, in bytes of UTF-16."""
        self._half = b""

    def add(self, line: bytes, record: ShownRecord) -> str:
        """Return the text that this record adds."""
        change = record.assistant_message_event
        if change is not None and change.type == "text_delta":
            return self._more(_units(json.loads(line)["assistantMessageEvent"]["delta"]))
        match record.type:
            case "message_end" if (said := record.chat_message).role == "assistant":
                rest = self._more(_units(said.text)[self._shown :])
                ending = "\n" if self._shown and not said.text.endswith("\n") else ""
                self._last, self._shown, self._half = said, 0, b""
                return rest + ending
            case "agent_settled":
                self.settle()
            case "pi_exit" if record.error:
                self.fail(record.error)
        return ""

    def settle(self) -> None:
        match self._last.stop_reason:
            case "error":
                self.fail(self._last.error_message or "The model failed.")
            case "aborted":
                self.abort()
            case _:
                self.outcome = "done"

    def abort(self) -> None:
        self.outcome, self.cause = "aborted", "The run was stopped."

    def fail(self, cause: str) -> None:
        self.outcome, self.cause = "failed", cause

    def _more(self, units: bytes) -> str:
        """A delta can end in the middle of an emoji."""
        self._shown += len(units)
        units = self._half + units
        text, used = codecs.utf_16_le_decode(units, "replace", False)
        self._half = units[used:]
        return text


def _units(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
