"""What the bridge, the extension in `bridge/`, reports from inside pi."""

from pathlib import Path

import msgspec

from pibus_proto.log.events import peek
from pibus_proto.wire import Message, decode

NAME = "pibus-bridge"
EXTENSION = Path(__file__).with_name("bridge") / "index.ts"

_SIGN = b'"method":"setStatus","statusKey":"%b"' % NAME.encode()
_SIGN_WITHIN = 200  # bytes from the line's start: after `type` and `id`


class Report(Message):
    event: str
    data: msgspec.Raw = msgspec.Raw(b"null")


class PiLocation(Message):
    """The file that pi serves, and its last entry."""

    file: str = ""
    cwd: str = ""
    leaf: str = ""
    lost_model: str = ""
    """The session's model, if pi has fallen back to another provider's."""


_report = msgspec.json.Decoder(Report)


def report_in(line: bytes) -> Report | None:
    """The bridge's report, if this line of pi's is one."""
    if line.find(_SIGN, 0, _SIGN_WITHIN) < 0:
        return None
    return decode(_report, peek(line).status_text.encode())
