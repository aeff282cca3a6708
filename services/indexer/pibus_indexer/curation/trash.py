"""Deleted sessions. Each lies in a folder of its own, too deep in the store for pi to list it."""

import os
import re
import secrets
import shutil
from pathlib import Path

import msgspec

from pibus_indexer.follow.disk import subagents_folder
from pibus_indexer.format.entries import parse
from pibus_indexer.format.reader import Reader, Summary
from pibus_indexer.format.tree import Tree
from pibus_indexer.queries.listing import Listing
from pibus_proto.api.curation_api import TrashItem
from pibus_proto.api.index_api import SessionRow
from pibus_proto.errors import Refusal
from pibus_proto.wire import MAX_RECORD_BYTES, encode, now_ms
from pibus_runtime.service.process_log import log
from pibus_runtime.site.store import SessionStore

_NOTE = "item.v1.json"
_SESSION = "session.jsonl"
_SUBAGENTS = "subagents"
_NOTED_FILE = re.compile(rb'"file":("[^"\0]+\.jsonl")')


class Trash:
    def __init__(self, store: SessionStore, listing: Listing) -> None:
        self._listing = listing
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
        if self._listing.subagents_of(row.file):
            shutil.move(subagents_folder(row.file), folder / _SUBAGENTS)
        return item

    def items(self) -> list[TrashItem]:
        found: list[TrashItem] = []
        for file in self.files():
            try:
                found.append(self._item(file.parent.name))
            except (Refusal, OSError) as error:
                log.warning("the trash has a damaged item", error=str(error))
        return sorted(found, key=lambda item: item.deleted_at, reverse=True)

    def restore(self, item_id: str) -> Path:
        path = self._store.session_file(self._item(item_id).session.file)
        trashed = self._folder / item_id / _SESSION
        if _continues(path, trashed):
            _rejoin(trashed, path)
        else:
            if path.exists():
                path = path.with_stem(f"{path.stem}-{item_id}")
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(trashed, path)
        if (subagents := trashed.with_name(_SUBAGENTS)).exists():
            place = Path(subagents_folder(str(path)))
            shutil.move(subagents, place / item_id if place.exists() else place)
        self.remove(item_id)
        return path

    def erasable(self, item_id: str) -> tuple[SessionRow, Path]:
        """The item's row and its file, unless the user has yet to see a part of the session."""
        row, trashed = self._item(item_id).session, self._folder / item_id / _SESSION
        if _continues(Path(row.file), trashed):
            cause = "The session went on in a terminal after it was deleted. Restore it first."
            raise Refusal("conflict", cause, "went_on")
        return row, trashed

    def remove(self, item_id: str) -> None:
        shutil.rmtree(self._folder / item_id)

    def files(self) -> list[Path]:
        return list(self._folder.glob(f"*/{_SESSION}"))

    def _item(self, item_id: str) -> TrashItem:
        folder = self._folder / item_id
        if not re.fullmatch("[0-9a-f]{16}", item_id) or not (folder / _SESSION).exists():
            raise Refusal("not_found", f"The trash has no item {item_id!r}.", "not_in_trash")
        try:
            return msgspec.json.decode((folder / _NOTE).read_bytes(), type=TrashItem)
        except (FileNotFoundError, ValueError):
            item = TrashItem(item_id, int(folder.stat().st_mtime * 1000), self._row(folder))
        (folder / _NOTE).write_bytes(encode(item))
        return item

    def _row(self, folder: Path) -> SessionRow:
        """In place of a damaged note, from what is left of it and from the session itself."""
        reader, note = Reader(Summary(), Tree()), folder / _NOTE
        with (folder / _SESSION).open("rb") as lines:
            reader.feed(lines)
        if (header := reader.summary.header) is None:
            raise Refusal("conflict", f"{folder} holds no session that can be read.")
        if named := _NOTED_FILE.search(note.read_bytes() if note.exists() else b""):
            path = msgspec.json.decode(named[1], type=str)
        else:
            project = self._store.project(header.cwd)
            path = str(self._store.folder_for(project) / f"{folder.name}.jsonl")
        return self._listing.describe(path, reader.summary, 0, counted=True)


def _continues(path: Path, trashed: Path) -> bool:
    """A pi that has a deleted session open appends to its path, and so makes a headless file."""
    try:
        with path.open("rb") as file:
            parent = (first := parse(file.readline(MAX_RECORD_BYTES))).parent_id
    except (OSError, msgspec.DecodeError):
        return False
    if first.type == "session" or not first.id:
        return False
    with trashed.open("rb") as lines:
        return parent is None or any(encode(parent) in line for line in lines)


def _rejoin(trashed: Path, rest: Path) -> None:
    """Put pi's lines together again, at the path where it goes on writing."""
    whole = rest.with_suffix(".restoring")
    shutil.copy(trashed, whole)
    with rest.open("rb") as later, whole.open("a+b", buffering=0) as joined:
        joined.seek(-1, os.SEEK_END)
        joined.write(b"\n" * (joined.read() != b"\n") + later.read())
        os.fsync(joined.fileno())
        whole.replace(rest)
        joined.write(later.read())  # what came just before the file was replaced
