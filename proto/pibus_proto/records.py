"""The records that pibus adds to pi's events on a session's socket.

docs/protocol.md gives the rule by which a client applies each.
"""

from typing import Any, Literal

from msgspec.structs import asdict

from pibus_proto.errors import Cause, Refusal
from pibus_proto.wire import Message

Behavior = Literal["prompt", "steer", "followUp"]
ExitReason = Literal[
    "crash",
    "runner_lost",
    "shutdown",
    "lifetime",
    "stopped",
    "idle",
    "moved",
    "terminal",
    "handover",
]
InboxState = Literal["accepted", "queued", "returned", "uncertain"]


class Record(Message, tag_field="type"):
    pass


class Image(Message, tag="image", tag_field="type"):
    data: str
    mime_type: str


# Stored in the log.


class PiStart(Record, tag="pi_start"):
    """A pi process now serves the session."""

    file: str
    cwd: str
    at: int


class PiExit(Record, tag="pi_exit"):
    """The pi process ended. `interrupted` says that it was in the middle of a run."""

    code: int | None
    error: str | None
    reason: ExitReason
    interrupted: bool
    leaf_id: str
    at: int


class InterruptionEnd(Record, tag="interruption_end"):
    """Nothing is left to continue: the user has gone on in a terminal or on another branch."""


class SessionState(Record, tag="session_state"):
    """The settings in force, most of which pi announces by no event."""

    model: dict[str, Any] | None = None
    thinking_level: str = "off"
    steering_mode: str = "one-at-a-time"
    follow_up_mode: str = "one-at-a-time"
    auto_compaction_enabled: bool = True
    session_name: str | None = None


class UserPrompt(Record, tag="remote_user_prompt"):
    """A message was stored and joins the inbox. Its sender gets this as `message_accepted`."""

    sender: str
    message_id: str
    message: str
    images: list[Image]
    is_steer: bool
    behavior: Behavior
    at: int


class InboxItem(Message):
    id: str
    state: InboxState
    reason: str | None = None


class InboxUpdate(Record, tag="inbox_update"):
    """Every stored message that is not yet part of the conversation."""

    messages: list[InboxItem]


class DialogsUpdate(Record, tag="dialogs_update"):
    """The ids of the dialogs that still wait for an answer."""

    open: list[str]


class ToolOutputDelta(Record, tag="tool_output"):
    """More text of the tool call `id`, after that of its last `tool_execution_update`."""

    id: str
    delta: str


class ShellStart(Record, tag="shell_start"):
    """A `bash` command began. Its output follows as `bash_execution_update` with this id."""

    id: str
    command: str
    exclude_from_context: bool
    at: int


class ShellEnd(Record, tag="shell_end"):
    """A `bash` command ended, with the data of pi's response."""

    id: str
    result: dict[str, Any]


class ShellsUpdate(Record, tag="shells_update"):
    """The ids of the shell commands that are not yet entries of the file."""

    open: list[str]


class Notice(Record, tag="notice"):
    """Something that the user should know."""

    level: Literal["info", "warning", "error"]
    code: str
    message: str


class StateUpdate(Record, tag="state_update"):
    """The latest value of one named piece of a session's state."""

    name: str
    value: Any


class ExtensionFrame(Record, tag="extension_frame"):
    """What one of an extension's components shows now, with ANSI styles. No lines: it is gone."""

    name: str
    place: Literal["above", "below", "footer", "panel"]
    lines: list[str] | None
    columns: int = 0
    questions: tuple[str, ...] = ()
    """The titles of the dialogs that stand for the open panels."""
    takes_keys: bool = False
    """An extension listens for keys although no panel is open."""


class BackgroundJob(Message):
    label: str
    since: int
    pid: int | None = None
    tag: str | None = None
    """What the process has in its environment, and a later one with that pid has not."""


class EndedWork(Message):
    labels: list[str]
    cause: str


class SessionSwitched(Record, tag="session_switched"):
    """An extension moved this session's pi to another file."""

    file: str


# Sent by the gateway to one socket.


class BackfillStart(Record, tag="backfill_start"):
    """Opens a replay. After `reset`, history has to be read again, up to `leaf_id` if given."""

    count: int
    reset: bool
    site: str
    key: str
    file: str
    cwd: str
    leaf_id: str | None


class BackfillEnd(Record, tag="backfill_end"):
    streaming: bool
    state: Literal["idle", "streaming"]
    cursor: str


class RunnerStatus(Record, tag="runner_status"):
    """Whether what a live pi does is getting through, and if not, why."""

    online: bool
    reason: str | None = None


class Error(Record, tag="error", omit_defaults=True):
    code: str
    message: str
    cause: Cause | None = None
    about: str | None = None

    @classmethod
    def of(cls, refusal: Refusal) -> "Error":
        return cls(refusal.code, refusal.message, refusal.cause, refusal.about)


class Pong(Record, tag="pong"):
    pass


class Response(Record, tag="response", omit_defaults=True):
    """pi's response, as pibus gives it for its own commands and refusals."""

    command: str
    success: bool
    data: Any = None
    error: str | None = None
    code: str | None = None
    cause: Cause | None = None
    about: str | None = None

    @classmethod
    def refusing(cls, command: str, refusal: Refusal) -> "Response":
        return cls(command, False, **asdict(refusal.body))
