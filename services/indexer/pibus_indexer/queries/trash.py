"""Deleted sessions. Each lies in a folder of its own, too deep in the store for pi to list it."""

import re
import secrets
import shutil
from pathlib import Path

import msgspec
import structlog

from pibus_proto.api.curation_api import TrashItem
from pibus_proto.api.index_api import SessionRow
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode, now_ms
from pibus_runtime.site.store import SessionStore

log = structlog.get_logger()

_NOTE = "item.v1.json"
_SESSION = "session.jsonl"


class Trash:
    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._folder = store.own / "trash"

    def put(self, row: SessionRow) -> TrashItem:
        item = TrashItem(
            secrets.token_hex(8), now_ms(), msgspec.structs.replace(row, state="stopped")
        )
        folder = self._folder / item.id
        folder.mkdir(mode=0o700, parents=True)
        # The note comes first: one that a crash leaves without its file is not listed.
        (folder / _NOTE).write_bytes(encode(item))
        shutil.move(row.file, folder / _SESSION)
        return item

    def items(self) -> list[TrashItem]:
        found: list[TrashItem] = []
        for file in self._folder.glob(f"*/{_SESSION}"):
            try:
                found.append(self._item(file.parent.name))
            except Refusal as refusal:
                log.warning("the trash has a damaged item", error=refusal.message)
        return sorted(found, key=lambda item: item.deleted_at, reverse=True)

    def restore(self, item_id: str) -> Path:
        path = self._store.session_file(self._item(item_id).session.file)
        if path.exists():  # a pi in a terminal went on writing there
            path = path.with_stem(f"{path.stem}-{item_id}")
        path.parent.mkdir(exist_ok=True)
        shutil.move(self._folder / item_id / _SESSION, path)
        shutil.rmtree(self._folder / item_id)
        return path

    def erase(self, item_id: str) -> TrashItem:
        item = self._item(item_id)
        shutil.rmtree(self._folder / item_id)
        return item

    def _item(self, item_id: str) -> TrashItem:
        folder = self._folder / item_id
        if not re.fullmatch("[0-9a-f]{16}", item_id) or not (folder / _SESSION).exists():
            raise Refusal("not_found", f"The trash has no item {item_id!r}.", "not_in_trash")
        try:
            return msgspec.json.decode((folder / _NOTE).read_bytes(), type=TrashItem)
        except (OSError, msgspec.DecodeError) as error:
            raise Refusal("conflict", f"{folder / _NOTE} cannot be read: {error}.") from None
