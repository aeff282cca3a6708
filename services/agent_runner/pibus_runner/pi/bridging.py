"""The runner's end of the channel to the bridge, the extension in `bridge/`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.events import peek
from pibus_proto.wire import Message, decode, encode
from pibus_runner.pi.process import Pi
from pibus_runner.pi.responses import command

T = TypeVar("T")

NAME = "pibus-bridge"
EXTENSION = Path(__file__).with_name("bridge") / "index.ts"

_SIGN = b'"method":"setStatus","statusKey":"%b"' % NAME.encode()
_SIGN_WITHIN = 200  # bytes from the line's start: after `type` and `id`


class Report(Message):
    event: str
    data: msgspec.Raw = msgspec.Raw(b"null")


class Place(Message):
    """The file that pi serves, and its last entry."""

    file: str = ""
    cwd: str = ""
    leaf: str = ""
    lost_model: str = ""
    """The session's model, if pi has fallen back to another provider's."""


class _Reply(Message):
    id: str
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str | None = None


_report = msgspec.json.Decoder(Report)


def report_in(line: bytes) -> Report | None:
    """The bridge's report, if this line of pi's is one."""
    if line.find(_SIGN, 0, _SIGN_WITHIN) < 0:
        return None
    return decode(_report, peek(line).status_text.encode())


class Bridge:
    """Calls into one pi. Whoever reads pi's lines passes each report to `receive`."""

    def __init__(self, pi: Pi) -> None:
        self.listeners: dict[str, Callable[[msgspec.Raw], object]] = {"reply": self._replied}
        self._pi = pi
        self._replies: dict[str, _Reply] = {}

    def receive(self, report: Report) -> None:
        if listener := self.listeners.get(report.event):
            listener(report.data)

    async def call(self, name: str, result: type[T], args: Any = None) -> T:
        """Run an operation of the bridge. Its error is raised as a refusal."""
        id_ = self._pi.new_id()
        call = encode({"id": id_, "name": name, "args": args}).decode()
        await self._pi.ask(command("prompt", message=f"/{NAME} {call}"))
        for line in self._pi.early:
            if (report := report_in(line)) and report.event == "reply":
                self.receive(report)
        reply = self._replies.pop(id_, None) or _Reply(id_, error="The bridge did not reply.")
        if reply.error is not None:
            raise Refusal("conflict", reply.error)
        return msgspec.json.decode(reply.result, type=result)

    def _replied(self, data: msgspec.Raw) -> None:
        reply = msgspec.json.decode(data, type=_Reply)
        self._replies[reply.id] = reply
