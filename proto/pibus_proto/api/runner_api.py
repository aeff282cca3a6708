"""What runners answer: the pool of a site, one runner, and the owner of a session."""

from typing import Literal

import msgspec

from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.site_api import FileQuery, SessionRef
from pibus_proto.log.fold import Snapshot
from pibus_proto.notices import Activity, Host, Step
from pibus_proto.wire import Message


class NewSession(Message):
    cwd: str = ""


class Command(Message):
    """A client's command on its way to a session.

    If no reply comes, the gateway sends it again with the same `id` and `repeated` set.
    """

    session: SessionRef
    id: str
    body: msgspec.Raw
    sender: str = ""
    repeated: bool = False


def shell_id(command: str) -> str:
    """The id in the log of the `bash` command with this `Command.id`."""
    return f"pibus-{command}"


class Outcome(Message):
    """A response without an id, and the session that the asking socket follows from now on."""

    response: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"null"))
    follow: SessionRef | None = None
    pending_at: str | None = None
    """There is no response yet: the command is under way, and this runner answers `WAIT`."""
    dispatched: bool = True
    """False while it waits for pi to start. It is sent again until this is true."""


class WaitQuery(Message):
    id: str


class Head(Message):
    """How far the log is stored, and why the owner cannot store more."""

    cursor: str
    trouble: str | None


class Download(Message):
    data: bytes


class SnapshotQuery(Message):
    sync: bool = False
    """First bring the log up to what pi has written to the file."""


class StopRequest(Message):
    file: str
    purge: bool = False
    """Also erase the session's log."""


class LoadQuery(Message):
    cwd: str = ""
    file: str = ""


class Load(Message):
    """`full`: every agent allowed is busy. `spare`: what of the query a spare pi is ready for."""

    agents: int
    full: bool
    spare: Literal["session", "project"] | None


class Presence(Message):
    """How many tabs one gateway has on each session. Repeated, so that it can expire."""

    gateway: str
    tabs: dict[str, int]


class LastPrompt(Message):
    text: str
    is_steer: bool
    at: int


class AgentInfo(Message):
    key: str
    site: str
    runner: str
    file: str
    cwd: str
    session_key: str
    host: Host
    pid: int
    alive: bool
    state: Literal["idle", "streaming"]
    activity: Activity
    busy: bool
    has_clients: bool
    client_count: int
    pending_requests: int
    started_at: int
    last_activity_at: int
    uptime_ms: int
    buffered_events: int
    last_user_prompt: LastPrompt | None
    step: Step | None


class AgentList(Message):
    count: int
    idle_timeout_ms: int
    max_lifetime_ms: int
    agents: list[AgentInfo]


RESERVE = Method("site", "reserve", NewSession, SessionRef, "runner")
OPEN = Method("site", "open", Command, Outcome, "runner")
"""A command for a session that no runner owns."""
RECOVER = Method("site", "recover", FileQuery, Empty, "runner")
"""Record the end of a pi whose runner died, or of an interruption that a terminal continued."""
RESTORE = Method("site", "restore_log", FileQuery, Empty, "runner")
"""Put back into the log what awaits the user. Refused with `not_found` if nothing does."""
STOP = Method("site", "stop", StopRequest, Empty, "runner")
"""End the session's pi, whichever runner owns it. Answers when the process is gone."""

EXPORT = Method("site", "export", FileQuery, Download, "runner")
"""pi's HTML export of a session."""

WAIT = Method("service", "wait", WaitQuery, Outcome, "runner")
LOAD = Method("service", "load", LoadQuery, Load, "runner")
"""Answered while the runner takes new sessions."""
RESERVE_HERE = Method("service", "reserve", NewSession, SessionRef, "runner")
OPEN_HERE = Method("service", "open", Command, Outcome, "runner")
AGENTS = Method("service", "agents", Empty, AgentList, "runner")

COMMAND = Method("session", "command", Command, Outcome, "runner")
SNAPSHOT = Method("session", "snapshot", SnapshotQuery, Snapshot, "runner")
HEAD = Method("session", "head", Empty, Head, "runner")
RELEASE = Method("session", "release", StopRequest, Empty, "runner")
