"""What a user's devices share: unread news, drafts and push subscriptions."""

from typing import Annotated, Literal

from msgspec import Meta

from pibus_proto.api.methods import Empty, Method
from pibus_proto.api.workspace_api import PathText, SiteId
from pibus_proto.notices import Announcement
from pibus_proto.wire import Message

Time = Annotated[int, Meta(ge=0, le=2**53)]
Reason = Literal["done", "failed", "waiting", "interrupted"]


class FileChanges(Message):
    files: int
    added: int
    removed: int


class RunReport(Message):
    cost: float
    ms: int
    changes: FileChanges


class Attention(Message):
    """Why a session wants the user. It is kept while it is `unread` or the run is interrupted."""

    site: str
    key: str
    file: str
    cwd: str
    title: str
    reason: Reason
    at: int
    unread: bool
    text: str = ""
    """The start of the answer, the error or the question."""
    report: RunReport | None = None


class AttentionList(Message):
    sessions: list[Attention]


class AttentionChanged(Announcement, tag="attention_changed"):
    key: str
    attention: Attention | None


class Seen(Message):
    """The user has seen what the session wanted at `at`. Anything later stays unread."""

    key: Annotated[str, Meta(pattern="^[0-9a-f]{20}$", max_length=20)]
    at: Time
    site: SiteId = None


Device = Annotated[str, Meta(min_length=1, max_length=64)]
DRAFT_CHARACTERS = 80_000


class SharedDraft(Message):
    """`at` is 0 if none is stored. A draft that was sent or erased stays, with an empty text."""

    text: str = ""
    device: str = ""
    at: int = 0


class DraftUpdate(Message):
    """A session's draft has a `file`, and that of a project's next chat a `cwd`."""

    text: Annotated[str, Meta(max_length=DRAFT_CHARACTERS)]
    device: Device
    base: Time = 0
    """The `at` of the draft that this one continues."""
    file: PathText | None = None
    cwd: PathText = ""
    site: SiteId = None


class DraftChanged(Announcement, tag="draft_changed"):
    """Without the text, which is nobody's business until it is sent."""

    site: str
    path: str
    device: str


class PushKey(Message):
    key: str
    """The `applicationServerKey` to subscribe with, as base64url."""


class PushKeys(Message):
    p256dh: Annotated[str, Meta(max_length=128)]
    auth: Annotated[str, Meta(max_length=32)]


class PushTarget(Message):
    """A browser's `PushSubscription`, with its page's language and host name."""

    endpoint: PathText
    keys: PushKeys
    language: Literal["en", "zh"] = "en"
    host: Annotated[str, Meta(min_length=1, max_length=253)] = "localhost"
    site: SiteId = None


class PushFailure(Message):
    at: int
    status: int | None
    """The push service's last answer. None if it could not be reached."""


class Subscription(PushTarget):
    """It ends with its sign-in."""

    sign_in: str = ""
    failure: PushFailure | None = None
    told: int = 0
    """The `at` of the last failure that its page was told."""


class Subscribed(Message, omit_defaults=True):
    failure: PushFailure | None = None
    """Of the last push to this browser, if that was given up. It is told once."""


class PushEndpoint(Message):
    endpoint: str


PUSH_KEY = Method("site", "push_key", Empty, PushKey, "runner")
SUBSCRIBE = Method("site", "subscribe", Subscription, Subscribed, "runner")
UNSUBSCRIBE = Method("site", "unsubscribe", PushEndpoint, Empty, "runner")
