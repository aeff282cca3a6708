"""The stretches that have been extracted of each file. They only make a search faster."""

import asyncio
import sqlite3
from pathlib import Path

import stringzilla
from msgspec.structs import astuple

from pibus_indexer.database import Database
from pibus_indexer.search.stretches import Extract, Stretch, grams, may_hold
from pibus_proto.errors import Refusal
from pibus_runtime.service.process_log import log

_VERSION = 3
_SCHEMA = """
CREATE TABLE stretches (
    generation TEXT, first INTEGER, stop INTEGER, earliest INTEGER, latest INTEGER,
    bloom BLOB, text BLOB
);
-- It has all that a start needs, which so reads none of the large rows.
CREATE INDEX places ON stretches (generation, first, stop, earliest, latest)
"""
_MOST_GRAMS = 32


class Clues:
    """A search's terms, as the index compares them."""

    def __init__(self, terms: list[str], tools: bool) -> None:
        self.terms, self.tools = [term.encode(errors="replace") for term in terms], tools
        words = b" ".join(self.terms).split()
        self.grams = [*{gram for word in words for gram in grams(word)}][:_MOST_GRAMS]


class TextIndex:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA, _VERSION)
        self.stretches: dict[str, list[Stretch]] = {}
        """By generation, from the first entry on and without a gap."""
        self.damaged = asyncio.Event()

    async def open(self) -> None:
        await self.database.open()
        query = "SELECT generation, first, stop, earliest, latest FROM stretches ORDER BY 1, 2"
        try:
            for generation, *place in self.database.select(query):
                self.stretches.setdefault(generation, []).append(Stretch(*place))
        except sqlite3.DatabaseError as error:
            log.warning("the search index is damaged", error=str(error))
            await self.start_over()

    async def start_over(self) -> None:
        self.stretches = {}
        await self.database.replace()
        self.damaged.clear()

    def reach(self, generation: str) -> int:
        """The number of the first entry that is in no stretch."""
        stretches = self.stretches.get(generation)
        return stretches[-1].stop if stretches else 0

    async def write(self, extract: Extract) -> None:
        """Add a stretch, in place of those that it covers."""
        generation, stretch = extract.generation, extract.stretch
        async with self.database.transaction() as db:
            covered = "DELETE FROM stretches WHERE generation = ? AND first >= ?"
            await db.execute(covered, (generation, stretch.first))
            row = generation, *astuple(stretch), extract.bloom, extract.text
            await db.execute("INSERT INTO stretches VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        before = [each for each in self.stretches.get(generation, ()) if each.first < stretch.first]
        self.stretches[generation] = [*before, stretch]

    async def keep_only(self, generations: set[str]) -> None:
        if gone := [(name,) for name in self.stretches.keys() - generations]:
            async with self.database.transaction() as db:
                await db.executemany("DELETE FROM stretches WHERE generation = ?", gone)
            for (name,) in gone:
                del self.stretches[name]

    def candidates(self, generation: str, stretch: Stretch, clues: Clues) -> list[range]:
        """The stretch's entries that can hold the terms, last first."""

        def read(column: str) -> bytes | None:
            query = f"SELECT {column} FROM stretches WHERE generation = :name AND first = :first"
            rows = self.database.select(query, name=generation, first=stretch.first)
            return rows[0][0] if rows and isinstance(rows[0][0], bytes) else None

        everything = [range(stretch.first, stretch.stop)]
        try:
            if clues.grams and (bloom := read("bloom")) and not may_hold(bloom, clues.grams):
                return []
            if clues.tools or (text := read("text")) is None:
                return everything
        except (sqlite3.DatabaseError, Refusal):
            self.damaged.set()
            return everything
        if not all(stringzilla.contains(text, term) for term in clues.terms):
            return []
        lines = zip(everything[0], text.split(b"\n"), strict=False)
        longest = max(clues.terms, key=len)
        return [range(number, number + 1) for number, line in lines if longest in line][::-1]
