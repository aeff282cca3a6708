"""JSON as it crosses pipes, the bus and sockets."""

import re
import time
from typing import TypeVar

import msgspec

T = TypeVar("T")

MAX_RECORD_BYTES = 128 * 2**20
"""The largest event or command. Model providers refuse requests far smaller than this."""

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# Consumes every escape, so that the text `\\ud83d` (a backslash, then letters) is left alone.
_ESCAPE = re.compile(
    rb"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE
)


class Message(msgspec.Struct, rename="camel"):
    """Base of every pibus message. Readers ignore fields that they do not know."""


encode = msgspec.json.Encoder().encode


def mend(line: bytes) -> bytes:
    """Replace each lone surrogate escape, which pi writes and msgspec refuses, with U+FFFD."""
    if not _SURROGATE.search(line):
        return line
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], line)


def decode(decoder: msgspec.json.Decoder[T], line: bytes) -> T:
    """Decode JSON that pi or a client wrote. Every failure is a `msgspec.DecodeError`."""
    try:
        try:
            return decoder.decode(line)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return decoder.decode(mend(line))
    except RecursionError:
        raise msgspec.DecodeError("JSON is nested too deeply") from None
    except UnicodeDecodeError as error:
        raise msgspec.DecodeError(f"JSON is not UTF-8: {error.reason}") from None


def with_field(record: bytes, name: str, value: object) -> bytes:
    """Add a field to a JSON object that has at least one, without parsing it."""
    return b'%b,"%b":%b}' % (record[:-1], name.encode(), encode(value))


def now_ms() -> int:
    return time.time_ns() // 1_000_000
