"""Which sessions want the user. A session's runner sets the mark, and any device takes it off."""

from collections.abc import Callable

from msgspec.structs import replace

from pibus_proto.api.devices_api import Attention, AttentionChanged, Reason
from pibus_proto.notices import AgentChanged
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import Conflict

_KEPT_SECONDS = 90 * 86_400

Change = Callable[[Attention | None], Attention | None]


def news_in(notice: AgentChanged) -> Reason | None:
    """What the user should be told. An aborted run is no news: the user aborted it."""
    if notice.activity == "waiting":
        return "waiting"
    return None if notice.ended == "aborted" else notice.ended


def after_change(mark: Attention | None, notice: AgentChanged, title: str) -> Attention | None:
    def new(reason: Reason, unread: bool) -> Attention:
        session = notice.site, notice.key, notice.file, notice.cwd
        return Attention(*session, title, reason, notice.at, unread)

    if reason := news_in(notice):
        return new(reason, unread=True)
    if notice.activity == "starting":
        return mark
    if notice.activity == "interrupted":
        return mark if mark and mark.reason == "interrupted" else new("interrupted", unread=False)
    # An answer stays unread when its agent goes. A question and an interruption are states.
    stays = mark and mark.reason in ("done", "failed") and notice.activity != "working"
    return mark if stays else None


def after_seeing(mark: Attention | None, at: int) -> Attention | None:
    if mark is None or mark.at > at:
        return mark
    return replace(mark, unread=False) if mark.reason in ("waiting", "interrupted") else None


class AttentionMarks:
    """The marks of all sites, by session key."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._bucket = Bucket[Attention | None](
            bus,
            "pibus_attention_v1",
            Attention | None,  # type: ignore[arg-type]  # msgspec takes a union for a type
            _KEPT_SECONDS,
        )

    async def of_site(self, site: str | None) -> list[Attention]:
        """None is every site."""
        marks = (await self._bucket.items()).values()
        return [mark for mark in marks if mark and site in (None, mark.site)]

    async def get(self, key: str) -> Attention | None:
        return await self._bucket.get(key)

    async def update(self, key: str, change: Change) -> Attention | None:
        """Store and announce the change. No mark is stored as null: a purge has no condition."""
        while True:
            old, revision = await self._bucket.get_revision(key)
            if (new := change(old)) == old:
                return new
            try:
                await self._bucket.put(key, new, revision)
            except Conflict:
                continue
            await self._bus.announce(AttentionChanged(key, new))
            return new
