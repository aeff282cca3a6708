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
        """`version` is that of what the schema does not show: the meaning of blobs and words."""
        self._path = path
        self._schema = schema
        self._version = zlib.crc32(f"{version} {schema}".encode()) >> 1
        self._connections: list[aiosqlite.Connection] = []
        self._writing = asyncio.Lock()

    async def open(self) -> None:
        try:
            await self._connect()
            if await self.select("PRAGMA user_version") == [(self._version,)]:
                return
        except sqlite3.DatabaseError as error:
            log.warning("the index is damaged", index=self._path.name, error=str(error))
        await self.replace()

    async def replace(self) -> None:
        await self.close()
        for suffix in ("-wal", "-shm", ""):
            self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)
        await self._connect()
        script = f"BEGIN; {self._schema}; PRAGMA user_version = {self._version}; COMMIT"
        await self._connections[0].executescript(script)

    async def close(self) -> None:
        connections, self._connections = self._connections, []
        for connection in connections:
            await connection.close()

    async def select(self, query: str, **values: object) -> list[Any]:
        """Read what is committed, without waiting for a write."""
        if len(self._connections) < 2:
            raise Refusal("unavailable", "The index is being rebuilt.", "rebuilding")
        return list(await self._connections[1].execute_fetchall(query, values))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        async with self._writing:
            writer = self._connections[0]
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

    async def _connect(self) -> None:
        self._connections = [writer := await aiosqlite.connect(self._path)]
        # A power cut may lose the last transactions, which are read again, but cannot tear one.
        await writer.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -4000;"
            "PRAGMA journal_size_limit = 8000000"
        )
        self._connections.append(await aiosqlite.connect(self._path))
