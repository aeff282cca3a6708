"""Between a runner and a holder: a connection carries one line of JSON each way.

A holder outlives upgrades, so a change here that an older one cannot read needs a new `VERSION`.
"""

from pibus_proto.api.terminals_api import Read, Write
from pibus_proto.wire import Message

VERSION = "v1"
LINE_BYTES = 4 * 2**20


class Start(Message):
    """The holder's standard input."""

    cwd: str
    size: tuple[int, int]
    shell: str
    environment: dict[str, str]
    listener: int
    """The descriptor of its socket."""


class Claim(Message, tag="claim"):
    """Stays open and has no answer. A line more says that pibus is ending."""


class Describe(Message, tag="describe"):
    pass


class Description(Message):
    cwd: str
    started_at: int
    shell: int
    foreground: int


class End(Message, tag="end"):
    pass


Request = Claim | Describe | End | Read | Write
