"""One line of a pi session file: the fields that pibus reads, and the text in it."""

from codecs import BOM_UTF8
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar, get_args

import msgspec

from pibus_proto.wire import Message, decode, mend

S = TypeVar("S", bound=msgspec.Struct)

# The bound keeps sums exact.
Tokens = Annotated[float, msgspec.Meta(ge=0, le=1e11)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e4)]

NULL = msgspec.Raw(b"null")
_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_MS = 2**33 * 1000 - 1  # the year 2242


class Cost(Message, gc=False):
    total: Dollars = 0


class Charge(Message, gc=False):
    input: Tokens = 0
    output: Tokens = 0
    cache_read: Tokens = 0
    cache_write: Tokens = 0
    cost: Cost | None = None


class EntryMessage(Message, gc=False):
    """The message in a `message` entry."""

    role: str = ""
    content: msgspec.Raw = NULL
    provider: str = ""
    model: str = ""
    response_model: str = ""
    usage: Charge | None = None
    tool_name: str = ""
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    cancelled: bool = False
    error_message: str = ""
    display: bool = True


class Entry(Message, gc=False):
    """The fields of every type of entry, and of the header. Other types leave them empty."""

    type: str = ""
    id: str = ""
    parent_id: str | None = None
    timestamp: str = ""
    message: EntryMessage | None = None
    usage: Charge | None = None
    provider: str = ""
    model: str = ""
    model_id: str = ""
    thinking_level: str = ""
    name: str = ""
    summary: str = ""
    first_kept_entry_id: str = ""
    first_kept_entry_index: int | None = None
    system_message: msgspec.Raw = NULL
    target_id: str = ""
    label: str = ""
    replacement: msgspec.Raw = NULL
    custom_type: str = ""
    content: msgspec.Raw = NULL
    display: bool = True
    version: int = 1
    cwd: str = ""
    parent_session: str = ""
    branched_from: str = ""


class Block(Message, gc=False):
    type: Any = ""
    text: Any = ""
    thinking: Any = ""
    name: Any = ""
    arguments: Any = None


strict = msgspec.json.Decoder(Entry)
"""Reads what pi writes. `parse` also reads what extensions, editors and crashes leave."""
fields = msgspec.json.Decoder(dict[str, msgspec.Raw])
_content = msgspec.json.Decoder(str | list[Block | str | None] | None, float_hook=float)
_fields_of = cache(msgspec.structs.fields)


def clean(data: bytes) -> bytes:
    """Make valid JSON valid UTF-8 too, and drop its carriage returns, which can only be space."""
    return _utf8(data).replace(b"\r", b"")


def _utf8(data: bytes) -> bytes:
    try:
        _ = data.isascii() or data.decode()
    except UnicodeDecodeError:
        data = data.decode(errors="replace").encode()
    return data.removeprefix(BOM_UTF8)


def parse(line: bytes) -> Entry:
    """Raises `msgspec.DecodeError` unless the line is a JSON object."""
    try:
        return decode(strict, line)
    except msgspec.DecodeError:
        return _salvage(Entry, mend(_utf8(line)))


def _salvage(kind: type[S], data: bytes) -> S:
    """Keep the fields that can be read as their type: other entries may use the same names."""
    given = decode(fields, data)
    values: dict[str, Any] = {}
    for field in _fields_of(kind):
        if (raw := given.get(field.encode_name)) is None:
            continue
        try:
            values[field.name] = msgspec.json.decode(raw, type=field.type, strict=False)
        except msgspec.ValidationError:
            inner = next(iter(get_args(field.type)), None)
            if inner in (EntryMessage, Charge, Cost) and bytes(raw).startswith(b"{"):
                values[field.name] = _salvage(inner, bytes(raw))
    return kind(**values)


def blocks(content: msgspec.Raw) -> list[Block]:
    """Content as a list of blocks. Content of a shape that pi does not define has none."""
    try:
        value = decode(_content, clean(bytes(content)))
    except msgspec.DecodeError:
        return []
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, Block) else Block("text", item) for item in items if item]


def text_of(content: msgspec.Raw) -> str:
    texts = (block.text for block in blocks(content) if block.type == "text")
    return "\n".join(text for text in texts if isinstance(text, str))


def preview(text: str, characters: int) -> str:
    """The start of a text, on one line."""
    return " ".join(text.lstrip()[: characters * 4].split())[:characters]


def charge_of(entry: Entry) -> Charge | None:
    """What pi's `get_session_stats` counts of this entry."""
    if entry.type == "message":
        said = entry.message
        return said.usage if said and said.role in ("assistant", "toolResult") else None
    return entry.usage if entry.type in ("usage", "compaction", "branch_summary") else None


def model_of(entry: Entry) -> tuple[str, str] | None:
    """The provider and model that this entry leaves selected."""
    if entry.type == "model_change":
        return entry.provider, entry.model_id
    if entry.type == "message" and entry.message and entry.message.role == "assistant":
        return entry.message.provider, entry.message.model
    return None


def all_milliseconds(timestamps: list[str]) -> list[int]:
    """`milliseconds` of each, in a third of the time."""
    with suppress(ValueError, TypeError):  # one is no time, or has no zone
        moments = map(datetime.fromisoformat, timestamps)
        times = [round((moment - _EPOCH).total_seconds() * 1000) for moment in moments]
        if min(times) >= 0 and max(times) <= _LAST_MS:
            return times
    return [*map(milliseconds, timestamps)]


def milliseconds(timestamp: str) -> int:
    """An ISO time as Unix milliseconds, or 0 if it is none."""
    try:
        moment = datetime.fromisoformat(timestamp)
    except ValueError:
        return 0
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return min(max(round(seconds * 1000), 0), _LAST_MS)
