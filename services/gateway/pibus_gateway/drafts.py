"""Unsent texts. A place is a site and the path of a session or, for its next chat, a project."""

from contextlib import suppress

from pibus_proto import subjects
from pibus_proto.devices_api import DraftChanged, DraftUpdate, SharedDraft
from pibus_proto.wire import now_ms
from pibus_runtime.buckets import Bucket
from pibus_runtime.bus import Bus
from pibus_runtime.streams import Conflict

_KEPT_SECONDS = 30 * 86_400


class Drafts:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._bucket = Bucket(bus, "pibus_drafts_v1", SharedDraft, _KEPT_SECONDS)

    async def get(self, site: str, path: str) -> SharedDraft:
        return await self._bucket.get(subjects.token(site, path)) or SharedDraft()

    async def erase(self, site: str, path: str) -> None:
        await self._bucket.delete(subjects.token(site, path))

    async def save(self, site: str, path: str, update: DraftUpdate) -> SharedDraft:
        """Return what is stored now: another device's text if the writer has not seen that."""
        key = subjects.token(site, path)
        while True:
            old, revision = await self._bucket.get_revision(key)
            if old and old.text and old.device != update.device and old.at != update.base:
                return old
            new = SharedDraft(update.text, update.device, max(now_ms(), old.at + 1 if old else 0))
            with suppress(Conflict):
                await self._bucket.put(key, new, revision)
                await self._bus.announce(DraftChanged(site, path, update.device))
                return new
