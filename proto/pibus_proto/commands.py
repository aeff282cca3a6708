"""The fields that pibus reads from a client's commands. pi gets the rest as the client wrote it."""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta

from pibus_proto.api.workspace_api import ChangeScope
from pibus_proto.errors import Refusal
from pibus_proto.records import Image
from pibus_proto.wire import Message, decode

T = TypeVar("T")

MESSAGES = frozenset({"prompt", "steer", "follow_up"})

MOVES = frozenset({"new_session", "switch_session", "fork", "clone", "fork_to_folder"})


class Addressed(Message):
    """As much of a command as a response to it needs."""

    type: str
    id: str | int | float | msgspec.UnsetType | None = msgspec.UNSET


class Envelope(Addressed):
    idempotency_key: Annotated[str, Meta(min_length=1, max_length=200)] | None = None


class Prompt(Message):
    message: str
    images: list[Image] | None = None
    streaming_behavior: Literal["steer", "followUp"] | None = None
    during_run: bool = False
    """It was written for a run. If that is interrupted by now, it waits with the run's queue."""


class Bash(Message):
    command: str
    exclude_from_context: bool = False


class NewSession(Message):
    parent_session: str | None = None


class SwitchSession(Message):
    session_path: str


class EditMessage(Message):
    message_id: str
    message: str
    was: str | None = None
    """The text that was edited. If the message has another by now, the edit is refused."""


class RemoveMessages(Message):
    message_ids: list[str]


class Fork(Message):
    entry_id: str


class NavigateTree(Message):
    entry_id: str
    summarize: bool = False
    files: bool = False
    """Make the project's files what they were at that place."""
    force: bool = False


class RestoreFiles(Message):
    entry_id: str
    preview: bool = False
    force: bool = False
    extent: Literal["since", "only", "again"] = "since"
    """Take back all since the entry, or only its own changes, or make those again."""


class RevertChange(Message):
    path: str
    scope: ChangeScope = "uncommitted"
    entry_id: str = ""
    hunk: Annotated[int, Meta(ge=0)] | None = None
    version: str | None = None
    """That of the diff that the user saw."""
    force: bool = False


class ForkToFolder(Message):
    cwd: str


class SetApproval(Message):
    enabled: bool


def parse(body: bytes, kind: type[T]) -> T:
    try:
        return decode(msgspec.json.Decoder(kind), body)
    except msgspec.DecodeError as error:
        raise Refusal("bad_request", f"The command is not valid: {error}.") from None
