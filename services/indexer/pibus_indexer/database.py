"""An SQLite file that holds nothing but projections, so it is replaced whenever it is in doubt."""

import asyncio
import sqlite3
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite

from pibus_proto.errors import Refusal
from pibus_runtime.service.process_log import log

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")


def is_damage(error: sqlite3.Error) -> bool:
    """Tell a file that has to be replaced from a disk that is full or busy."""
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGE)


class Database:
    def __init__(self, path: Path, schema: str, version: int) -> None:
        """`version` is that of what the schema does not show: the meaning of blobs."""
        self._path = path
        self._schema = schema
        self._version = zlib.crc32(f"{version} {schema}".encode()) >> 1
        self._writer: aiosqlite.Connection | None = None
        self._reader: sqlite3.Connection | None = None
        self._writing = asyncio.Lock()

    async def open(self) -> None:
        try:
            await self._connect()
            if self.select("PRAGMA user_version") == [(self._version,)]:
                return
        except sqlite3.DatabaseError as error:
            log.warning("the index is damaged", index=self._path.name, error=str(error))
        await self.replace()

    async def replace(self) -> None:
        await self.close()
        for suffix in ("-wal", "-shm", ""):
            self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)
        await self._connect(f"BEGIN; {self._schema}; PRAGMA user_version = {self._version}; COMMIT")

    async def close(self) -> None:
        reader, writer, self._reader, self._writer = self._reader, self._writer, None, None
        if reader:
            reader.close()
        if writer:
            await writer.close()

    def select(self, query: str, **values: object) -> list[Any]:
        """Read what is committed. It waits for no write, and a thread would take longer than it."""
        if not self._reader:
            raise Refusal("unavailable", "The index is being rebuilt.", "rebuilding")
        return self._reader.execute(query, values).fetchall()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        async with self._writing:
            writer = self._writer
            assert writer
            try:
                yield writer
                await writer.commit()
                await writer.execute("PRAGMA shrink_memory")  # the system caches the pages too
            except BaseException:
                await writer.rollback()
                raise

    async def drop_free_pages(self) -> None:
        """What was deleted stays in them, and in the write-ahead log."""
        async with self.transaction() as db:
            await db.execute("VACUUM")
            [(is_busy, *_)] = await db.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_busy:
            raise Refusal("unavailable", "The index is busy. Try again.")

    async def _connect(self, script: str = "") -> None:
        writer = self._writer = await aiosqlite.connect(self._path)
        # A power cut may lose the last transactions, which are read again, but cannot tear one.
        await writer.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA wal_autocheckpoint = 250;"
            f"PRAGMA journal_size_limit = 4000000; PRAGMA secure_delete = ON; {script}"
        )
        self._reader = sqlite3.connect(self._path)
