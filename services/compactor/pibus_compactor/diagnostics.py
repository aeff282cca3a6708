"""Compaction's events, in SQLite or in memory. Whatever fails here stops nothing else."""

import asyncio
import re
import sqlite3
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiosqlite
import msgspec

from pibus_proto.compaction import Config, DiagnosticEvent, EventQuery, Events
from pibus_proto.wire import encode, now_ms
from pibus_runtime.service.process_log import log

_IN_MEMORY = 10_000
_DAY_MS = 86_400_000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS events (id TEXT UNIQUE, session TEXT, expires_at INTEGER, event TEXT);
CREATE INDEX IF NOT EXISTS by_session ON events (session);
CREATE INDEX IF NOT EXISTS by_expiry ON events (expires_at);
"""
_SIZE = """SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_DROP_OLDEST = """DELETE FROM events WHERE rowid IN
(SELECT rowid FROM events ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM events))"""

_STORED = re.compile(rb'\{"kind":(?:[^{}\0]|\{[^{}\0]*\})*\}')
_event = msgspec.json.Decoder(DiagnosticEvent)


class Diagnostics:
    def __init__(self, home: Path) -> None:
        self.path = home / "compaction-diagnostics-v1.sqlite3"
        self._memory: deque[DiagnosticEvent] = deque(maxlen=_IN_MEMORY)
        self._turn = asyncio.Lock()

    async def record(self, events: list[DiagnosticEvent], config: Config) -> None:
        if config.diagnostics_persistence == "sqlite":
            lifetime = config.diagnostics_retention_days * _DAY_MS
            rows = [(e.id, e.session, e.at + lifetime, encode(e).decode()) for e in events]
            try:
                async with self._open() as database:
                    await database.executemany(
                        "INSERT OR IGNORE INTO events VALUES (?,?,?,?)", rows
                    )
                    limit = config.diagnostics_max_database_mib * 2**20
                    while next(iter(await database.execute_fetchall(_SIZE)))[0] > limit:
                        await database.execute(_DROP_OLDEST)
                return
            except (sqlite3.Error, OSError) as error:
                log.warning("diagnostics are kept in memory", error=repr(error))
        self._memory.extend(events)

    async def find(self, query: EventQuery) -> Events:
        found = []
        where = "WHERE session = :session" if query.session else ""
        select = f"SELECT event FROM events {where} ORDER BY rowid DESC LIMIT :last"
        try:
            if self._turn.locked() or self.path.exists():
                async with self._open() as database:
                    rows = await database.execute_fetchall(select, msgspec.structs.asdict(query))
                found = _readable(str(row[0]).encode() for row in rows)[::-1]
        except (sqlite3.Error, OSError) as error:
            log.warning("stored diagnostics cannot be read", error=repr(error))
        found += [event for event in self._memory if query.session in (None, event.session)]
        once = {event.id: event for event in found}  # a runner repeats what was not confirmed
        return Events(sorted(once.values(), key=lambda event: event.at)[-query.last :])

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[aiosqlite.Connection]:
        """One transaction, on a connection of its own: events are rare."""
        async with self._turn:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            try:
                async with aiosqlite.connect(self.path) as database:
                    await database.executescript(_SCHEMA)
                    await database.execute("DELETE FROM events WHERE expires_at < ?", [now_ms()])
                    yield database
                    await database.commit()
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                    self._memory.extend(_readable(_STORED.findall(self.path.read_bytes())))
                    self.path.unlink()  # the next event starts a new one
                raise


def _readable(stored: Iterable[bytes]) -> list[DiagnosticEvent]:
    events = []
    for data in stored:
        with suppress(ValueError):
            events.append(_event.decode(data))
    return events
