"""Terminals. Their bytes travel only in these requests and replies, which nothing stores."""

from typing import Annotated

from msgspec import Meta

from pibus_proto.api.methods import Empty, Method
from pibus_proto.notices import Announcement
from pibus_proto.wire import Message

READ_SECONDS = 1.0
"""A read that finds nothing new is answered after this long."""
MAX_INPUT_BYTES = 2**20
"""What may have been typed or pasted, and not yet read by the program."""

Cells = Annotated[int, Meta(ge=1, le=2000)]


class NewTerminal(Message):
    cwd: Annotated[str, Meta(max_length=4096)] = ""
    columns: Cells = 80
    rows: Cells = 24
    site: Annotated[str, Meta(max_length=255)] | None = None


class Terminal(Message):
    id: str
    cwd: str
    started_at: int
    program: str = ""
    """The one in the foreground."""
    busy: bool = False
    """That is not the shell."""


class Terminals(Message):
    terminals: list[Terminal]


class TerminalQuery(Message):
    cwd: str | None = None
    """None for those of every folder."""


class Read(Message, tag="read"):
    after: int | None
    """The `position` of the last answer. With None, the answer starts to restore the screen."""


class Printed(Message):
    position: int
    data: bytes
    columns: int
    rows: int
    """The size that `data` was written for."""
    reset: bool = False
    """What came before is no longer kept, so this starts on an empty screen."""
    first: bool = False
    """No other reader has had this, so this one answers what the program asks in it."""
    more: bool = False
    exit_code: int | None = None


class Write(Message, tag="write"):
    writer: str
    number: int
    """Grows with each of the writer's requests, so that a repeat has no effect."""
    data: bytes = b""
    size: tuple[Cells, Cells] | None = None


class Written(Message):
    taken: bool


class TerminalsChanged(Announcement, tag="terminals_changed"):
    """A terminal was opened, or has ended."""

    site: str


OPEN = Method("site", "open_terminal", NewTerminal, Terminal, "runner")
LIST = Method("service", "terminals", TerminalQuery, Terminals, "runner")
READ = Method("terminal", "read", Read, Printed, "runner")
WRITE = Method("terminal", "write", Write, Written, "runner")
END = Method("terminal", "end", Empty, Empty, "runner")
