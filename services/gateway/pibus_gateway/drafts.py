"""Unsent texts, by site and the path of a session or, for its next chat, a project."""

from pibus_proto import subjects
from pibus_proto.api.devices_api import DRAFT_CHARACTERS, DraftChanged, DraftUpdate, SharedDraft
from pibus_proto.errors import Refusal
from pibus_proto.records import UserPrompt
from pibus_proto.wire import now_ms
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus

_KEPT_SECONDS = 30 * 86_400
_NO_DEVICE = "pibus"


class Drafts:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._bucket = Bucket(bus, "pibus_drafts_v1", SharedDraft, _KEPT_SECONDS)

    async def get(self, site: str, path: str) -> SharedDraft:
        return await self._bucket.get(subjects.token(site, path)) or SharedDraft()

    async def take_back(self, site: str, path: str, prompts: list[UserPrompt]) -> None:
        """Put messages that were not delivered ahead of the draft."""
        queued = "\n\n".join(prompt.message for prompt in prompts)
        while prompts:
            old = await self.get(site, path)
            text = f"{queued}\n\n{old.text}" if old.text else queued
            if len(text) > DRAFT_CHARACTERS or any(prompt.images for prompt in prompts):
                cause = "The session's queued messages have images or are too long for a draft."
                raise Refusal(
                    "conflict",
                    f"{cause} Open the session to delete it, or remove them.",
                    "queue_too_large",
                )
            if (await self.save(site, path, DraftUpdate(text, _NO_DEVICE, old.at))).text == text:
                return

    async def save(self, site: str, path: str, update: DraftUpdate) -> SharedDraft:
        """Return what is stored now: another device's text if the writer has not seen that."""

        def change(old: SharedDraft | None) -> SharedDraft:
            if old and old.text and old.device != update.device and old.at != update.base:
                return old
            return SharedDraft(update.text, update.device, max(now_ms(), old.at + 1 if old else 0))

        old, new = await self._bucket.update(subjects.token(site, path), change)
        if new != old:
            await self._bus.announce(DraftChanged(site, path, update.device))
        return new
