"""What has been read of each file, kept so that a restart reads only new bytes.

A file's position, entries and payments are written in one transaction. Entries are stored as packed
columns, a block to a row: a row each would make a first scan several times slower.
"""

import asyncio
import sqlite3
import zlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TypeVar

import msgspec

from pibus_indexer.database import Database, is_damage
from pibus_indexer.follow.disk import Stamp
from pibus_indexer.format.payments import sums
from pibus_indexer.format.reader import Reader, Summary
from pibus_indexer.format.tree import Columns, Links, Tree
from pibus_proto.errors import Refusal
from pibus_runtime.service.process_log import log

T = TypeVar("T")

_VERSION = 3
_BLOCK_ENTRIES = 2048
_FILES_AT_ONCE = 100
_QUARTERS_AT_ONCE = 200
_LINKS = -1  # the block before the first
_SCHEMA = """
CREATE TABLE files (file TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE blocks (
    generation TEXT NOT NULL, first INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (generation, first)
);
CREATE TABLE payments (
    generation TEXT NOT NULL, quarter INTEGER NOT NULL, model TEXT NOT NULL,
    calls, input, output, cache_read, cache_write, cost, data BLOB NOT NULL,
    PRIMARY KEY (generation, quarter, model)
);
CREATE INDEX payments_by_time ON payments (quarter, model)
"""
_ADD_PAYMENTS = """INSERT INTO payments VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
ON CONFLICT (generation, quarter, model) DO UPDATE SET calls = calls + ?4, input = input + ?5,
    output = output + ?6, cache_read = cache_read + ?7, cache_write = cache_write + ?8,
    cost = cost + ?9, data = CAST(data || ?10 AS BLOB)"""
_NEXT_PAYMENTS = """SELECT quarter, model, generation, CASE WHEN (
    SELECT count(*) FROM payments WHERE quarter = own.quarter AND model = own.model
) > 1 THEN data END, calls, input, output, cache_read, cache_write, cost
FROM payments AS own WHERE quarter IN (
    SELECT DISTINCT quarter FROM payments WHERE quarter > :after ORDER BY 1 LIMIT :most
) ORDER BY 1, 2"""

PaymentRow = tuple[int, str, str, bytes | None, *tuple[float, ...]]
"""A quarter of an hour, a model, a generation, its payments, and their `sums`. The payments are
left out if no other file has any with that quarter and model, so that none can be a copy."""


class IndexedFile(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A file as it was at `stamp`."""

    generation: str
    """Changes whenever the file is read anew. Within one, entries are only added."""
    stamp: Stamp
    fingerprint: int
    count: int
    summary: Summary


def _pack(value: object) -> bytes:
    # SQLite does not notice damage inside a blob.
    data = msgspec.msgpack.encode(value)
    return zlib.crc32(data).to_bytes(4) + data


def _unpack(blob: object, kind: type[T]) -> T:
    if not isinstance(blob, bytes) or zlib.crc32(data := blob[4:]).to_bytes(4) != blob[:4]:
        raise sqlite3.DatabaseError("a checksum is wrong")
    return msgspec.msgpack.decode(data, type=kind)


class Catalog:
    def __init__(self, path: Path) -> None:
        self.unsaved = asyncio.Event()
        self.replaced = False
        """Set when damage cost everything stored."""
        self._database = Database(path, _SCHEMA, _VERSION)
        self._lock = asyncio.Lock()
        self._unsaved_files: dict[str, bytes | None] = {}
        self._blocks: dict[tuple[str, int], bytes] = {}
        self._payments: list[tuple[object, ...]] = []
        self._dropped: set[str] = set()

    async def open(self) -> dict[str, IndexedFile]:
        await self._database.open()
        try:
            rows = self._database.select("SELECT file, record FROM files")
            return {file: _unpack(blob, IndexedFile) for file, blob in rows}
        except sqlite3.DatabaseError as error:
            await self._failed(error)
            self.replaced = False  # nothing has been read yet
            return {}

    async def close(self) -> None:
        await self.flush()
        await self._database.close()

    @property
    def is_due(self) -> bool:
        """Enough is queued for a transaction of its own, or again after one that failed."""
        return (len(self._unsaved_files) + 1) % _FILES_AT_ONCE == 0

    def save(
        self, file: str, indexed: IndexedFile, reader: Reader, old: IndexedFile | None
    ) -> None:
        """Queue what was added since `old`."""
        tree = reader.tree
        known = old.count if old and old.generation == indexed.generation else 0
        if old and old.generation != indexed.generation:
            self._dropped.add(old.generation)
        self._unsaved_files[file] = _pack(indexed)
        self._blocks[indexed.generation, _LINKS] = _pack(tree.links)
        for first in range(known - known % _BLOCK_ENTRIES, indexed.count, _BLOCK_ENTRIES):
            columns = tree.columns(first, first + _BLOCK_ENTRIES)
            self._blocks[indexed.generation, first] = _pack(columns)
        for (quarter, model), payments in reader.payments.groups.items():
            row = indexed.generation, quarter, model, *sums(payments), payments.tobytes()
            self._payments.append(row)
        self.unsaved.set()

    def forget(self, file: str, indexed: IndexedFile) -> None:
        self._unsaved_files[file] = None
        self._dropped.add(indexed.generation)
        self.unsaved.set()

    async def tree(self, file: str, indexed: IndexedFile) -> Tree | None:
        """None if it is not all there, and then the file has to be read anew."""
        if file in self._unsaved_files:
            await self.flush()
        async with self._lock:
            try:
                rows = self._database.select(
                    "SELECT data FROM blocks WHERE generation = :name ORDER BY first",
                    name=indexed.generation,
                )
                if not rows:
                    return None
                tree = Tree(_unpack(rows[0][0], Links))
                for (blob,) in rows[1:]:
                    tree.restore(_unpack(blob, Columns))
            except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
                await self._failed(error)
                return None
        return tree if len(tree) == indexed.count else None

    async def payments(self) -> AsyncIterator[list[PaymentRow]]:
        """By quarter and model, a few whole quarters at a time."""
        await self.flush()
        select, after = self._database.select, -1
        try:
            while rows := select(_NEXT_PAYMENTS, after=after, most=_QUARTERS_AT_ONCE):
                yield rows
                after = rows[-1][0]
        except sqlite3.DatabaseError as error:
            async with self._lock:
                await self._failed(error)
            raise Refusal("unavailable", "The index is being rebuilt.", "rebuilding") from None

    async def flush(self) -> None:
        # Cut short, it would leave open whether its payments have been added.
        await asyncio.shield(self._write())

    async def _write(self) -> None:
        async with self._lock:
            indexed_files, blocks, dropped = self._unsaved_files, self._blocks, self._dropped
            self._unsaved_files, self._blocks, self._dropped = {}, {}, set()
            payments, self._payments = self._payments, []
            self.unsaved.clear()
            if not indexed_files:
                return
            try:
                async with self._database.transaction() as db:
                    await db.executemany(
                        "REPLACE INTO files VALUES (?, ?)",
                        [r for r in indexed_files.items() if r[1]],
                    )
                    await db.executemany(
                        "DELETE FROM files WHERE file = ?",
                        [(file,) for file, indexed in indexed_files.items() if not indexed],
                    )
                    await db.executemany(
                        "REPLACE INTO blocks VALUES (?, ?, ?)",
                        [(*name, data) for name, data in blocks.items()],
                    )
                    await db.executemany(_ADD_PAYMENTS, payments)
                    for table in ("blocks", "payments"):
                        query = f"DELETE FROM {table} WHERE generation = ?"
                        await db.executemany(query, [(name,) for name in dropped])
            except sqlite3.DatabaseError as error:
                # They go with the next write, since nothing would show that payments are missing.
                self._unsaved_files = indexed_files | self._unsaved_files
                self._blocks = blocks | self._blocks
                self._payments += payments
                self._dropped |= dropped
                await self._failed(error)

    async def erase_forgotten(self) -> None:
        await self.flush()
        async with self._lock:
            await self._database.drop_free_pages()

    async def _failed(self, error: Exception) -> None:
        log.warning("the catalog failed", error=str(error))
        if not isinstance(error, sqlite3.Error) or is_damage(error):
            await self._database.replace()
            self.replaced = True
            self.unsaved.set()
