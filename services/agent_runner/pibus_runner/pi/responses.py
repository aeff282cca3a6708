"""Reading pi's responses and writing ours."""

from typing import Any, TypeVar

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.records import Response
from pibus_proto.wire import Message, decode, encode

T = TypeVar("T")


class Answer(Message):
    success: bool
    data: msgspec.Raw = msgspec.Raw(b"{}")
    error: str = ""


_answer = msgspec.json.Decoder(Answer)


def read(response: bytes) -> Answer:
    return decode(_answer, response)


def data_of(response: bytes, kind: type[T]) -> T:
    """The data of a response to one of our own commands. A failure is raised as a refusal."""
    answer = read(response)
    if not answer.success:
        raise Refusal("conflict", answer.error)
    return msgspec.json.decode(answer.data, type=kind)


def command(type_: str, **fields: Any) -> bytes:
    return encode({"type": type_, **fields})


def success(name: str, data: Any = None) -> bytes:
    return encode(Response(name, True, data))


def cancellation(dialog: str) -> bytes:
    return command("extension_ui_response", id=dialog, cancelled=True)
