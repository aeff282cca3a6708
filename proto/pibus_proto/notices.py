"""What services announce to everyone. A notice is not stored: a reader that was away asks again."""

from typing import Literal

from pibus_proto.wire import Message

Activity = Literal[
    "starting", "idle", "working", "waiting", "compacting", "background", "interrupted", "stopped"
]
Host = Literal["pibus", "terminal"]
"""Who has started an agent's pi."""


class Announcement(Message, tag_field="type"):
    """Published on `pibus.notice.<type>` and passed to every `/ws/events` socket."""


class AgentChanged(Announcement, tag="agent_changed"):
    """An agent's activity changed. `ended` is set when that is the end of a run."""

    site: str
    key: str
    file: str
    cwd: str
    activity: Activity
    ended: Literal["done", "failed", "aborted", "interrupted"] | None
    at: int


class Step(Message):
    """What a working agent is doing. `call` is a tool's name and its command or path."""

    kind: Literal["asking_model", "retrying", "thinking", "writing", "tool"]
    call: str = ""


class FileChanged(Message, tag="file_changed", tag_field="type"):
    """Published on `pibus.file.<key>` when the indexer has read a change to a session's file."""

    file: str
