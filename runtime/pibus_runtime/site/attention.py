"""Which sessions want the user. A session's runner notes that, and any device clears it."""

from collections.abc import Callable

from msgspec.structs import replace

from pibus_proto.api.devices_api import Attention, AttentionChanged, Reason
from pibus_proto.notices import AgentChanged
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus

_KEPT_SECONDS = 90 * 86_400

Change = Callable[[Attention | None], Attention | None]


def news_in(notice: AgentChanged) -> Reason | None:
    """What the user should be told. An aborted run is no news: the user aborted it."""
    if notice.activity == "waiting":
        return "waiting"
    return None if notice.ended == "aborted" else notice.ended


def after_change(attention: Attention | None, notice: AgentChanged) -> Attention | None:
    def new(reason: Reason, unread: bool) -> Attention:
        session = notice.site, notice.key, notice.file, notice.cwd
        return Attention(*session, "", reason, notice.at, unread)

    if reason := news_in(notice):
        return new(reason, unread=True)
    if notice.activity == "starting":
        return attention
    if notice.activity == "interrupted":
        return (
            attention
            if attention and attention.reason == "interrupted"
            else new("interrupted", unread=False)
        )
    # An answer stays unread when its agent goes. A question and an interruption are states.
    stays = attention and attention.reason in ("done", "failed") and notice.activity != "working"
    return attention if stays else None


def after_seeing(attention: Attention | None, at: int) -> Attention | None:
    if attention is None or attention.at > at:
        return attention
    return (
        replace(attention, unread=False) if attention.reason in ("waiting", "interrupted") else None
    )


class AttentionStore:
    """Of all sites, by session key."""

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
        stored = (await self._bucket.items()).values()
        return [attention for attention in stored if attention and site in (None, attention.site)]

    async def get(self, key: str) -> Attention | None:
        return await self._bucket.get(key)

    async def update(self, key: str, change: Change) -> Attention | None:
        """Store and announce the change. None is stored as null: a purge has no condition."""
        old, new = await self._bucket.update(key, change)
        if new != old:
            await self._bus.announce(AttentionChanged(key, new))
        return new
