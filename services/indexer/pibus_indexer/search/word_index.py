"""Which entries have which words, and which words contain which letters.

It holds no text. A deleted file's words stay, leading nowhere, until `is_wasteful` says that
building anew is worth it.
"""

import string
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import aiosqlite
import msgspec

from pibus_indexer.database import Database
from pibus_indexer.queries import usage
from pibus_indexer.search.extract import Extract
from pibus_indexer.search.words import Clue, is_gram, is_punctuation
from pibus_proto import subjects
from pibus_proto.wire import encode

_VERSION = 2
_KNOWN_WORDS = 60_000
_WASTE_TEXTS = 20_000
_SERIAL_BITS = 30
_CLUES = 16

# No word mixes letters and punctuation, so none can be taken for one of these.
_USUAL = "k:usual"
_SOURCE = "s:{}"
_PROJECT = "p:{}"

_RARE_START = "word NOT GLOB '[0-9a-z_]*'"
_SIGNS = string.punctuation.replace("'", "''").replace('"', '""')
_SCHEMA = f"""
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, file TEXT NOT NULL UNIQUE, generation TEXT NOT NULL,
    cwd TEXT NOT NULL, entries INTEGER NOT NULL, texts INTEGER NOT NULL
);
CREATE TABLE serial (next INTEGER NOT NULL);
INSERT INTO serial VALUES (1);
-- An id starts with the entry's time, so that the index yields the newest first.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY, source INTEGER NOT NULL, number INTEGER NOT NULL, entry TEXT NOT NULL,
    start INTEGER NOT NULL, size INTEGER NOT NULL, on_request INTEGER NOT NULL
);
CREATE VIRTUAL TABLE postings USING fts5 (
    words, content = '', columnsize = 0, detail = none, tokenize = "ascii tokenchars '{_SIGNS}'"
);
CREATE TABLE words (id INTEGER PRIMARY KEY, word TEXT NOT NULL UNIQUE);
CREATE INDEX rare_starts ON words (word) WHERE {_RARE_START};
-- Of each word with two spaces after it, so that an ending of any length has a trigram.
CREATE VIRTUAL TABLE trigrams USING fts5 (
    word, content = '', columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1'
);
{usage.SCHEMA}
"""
# A table without content deletes a row only when given its words, which its own index has.
_ERASE_DROPPED = """
CREATE VIRTUAL TABLE IF NOT EXISTS temp.uses USING fts5vocab (main, postings, instance);
CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab (main, postings, row);
BEGIN;
CREATE TEMP TABLE dropped AS SELECT doc, group_concat(term, ' ') AS words FROM uses
    WHERE doc IN (SELECT id FROM texts WHERE source NOT IN (SELECT id FROM sources)) GROUP BY doc;
INSERT INTO postings (postings, rowid, words) SELECT 'delete', doc, words FROM dropped ORDER BY doc;
INSERT INTO postings (postings) VALUES ('optimize');
DELETE FROM texts WHERE source NOT IN (SELECT id FROM sources);
CREATE TEMP TABLE unused AS SELECT * FROM words WHERE word NOT IN (SELECT term FROM terms);
INSERT INTO trigrams (trigrams, rowid, word)
    SELECT 'delete', id, word || '  ' FROM unused ORDER BY id;
INSERT INTO trigrams (trigrams) VALUES ('optimize');
DELETE FROM words WHERE id IN (SELECT id FROM unused);
DROP TABLE dropped;
DROP TABLE unused;
"""


class Source(NamedTuple):
    """A file whose first `entries` are indexed."""

    id: int
    file: str
    generation: str
    cwd: str
    entries: int
    texts: int


class Candidate(msgspec.Struct, array_like=True, gc=False):
    id: int
    file: str
    generation: str
    number: int
    entry: str
    start: int
    size: int
    on_request: int

    @property
    def at(self) -> int:
        return (self.id >> _SERIAL_BITS) * 1000


class WordIndex:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA, _VERSION)
        self.sources: dict[str, Source] = {}
        self._serial = 1
        """Numbers sources and texts, so that no number in a stale posting comes again."""
        self._known: set[str] = set()

    async def load(self) -> None:
        self._known.clear()
        rows = await self.database.select("SELECT * FROM sources")
        self.sources = {row[1]: Source(*row) for row in rows}
        [(self._serial,)] = await self.database.select("SELECT coalesce(max(next), 1) FROM serial")

    def rest(self) -> None:
        """Free what only indexing much at once needs."""
        self._known.clear()

    def is_wasteful(self) -> bool:
        live = sum(source.texts + 1 for source in self.sources.values())
        return self._serial - live > max(live, _WASTE_TEXTS)

    def entries(self, path: str, generation: str) -> int:
        """How many of the file's entries are indexed."""
        source = self.sources.get(path)
        return source.entries if source and source.generation == generation else 0

    async def write(self, extracts: dict[str, tuple[str, Extract]], gone: set[str]) -> None:
        """Add each file's extract, given with its project, and its position in one transaction."""
        gone = gone | {p for p, (_, e) in extracts.items() if not self.entries(p, e.generation)}
        dropped = [(self.sources[path].id,) for path in gone if path in self.sources]
        sources: list[Source] = []
        texts, postings, payments = [], [], []
        for path, (cwd, extract) in extracts.items():
            old = Source(self._next(), path, "", cwd, 0, 0) if path in gone else self.sources[path]
            source = old._replace(
                generation=extract.generation,
                entries=extract.stop,
                texts=old.texts + len(extract.texts),
            )
            sources.append(source)
            scope = f"{_SOURCE.format(source.id)} {_PROJECT.format(subjects.token(source.cwd))}"
            for text in extract.texts:
                name = text.at // 1000 << _SERIAL_BITS | self._next() % 2**_SERIAL_BITS
                texts.append((name, source.id, *text[1:-1]))
                postings.append((name, f"{text.words} {scope} {'' if text.on_request else _USUAL}"))
            payments += [(extract.born, source.id, *paid) for paid in extract.payments]
        words = set[str]().union(*(extract.words for _, extract in extracts.values()))
        async with self.database.transaction() as db:
            await db.executemany("DELETE FROM payments WHERE source = ?", dropped)
            await db.executemany("DELETE FROM sources WHERE id = ?", dropped)
            await db.executemany("REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", sources)
            await db.executemany(usage.INSERT, payments)
            await db.executemany("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?)", texts)
            # In order: FTS5 writes a segment each time that an id is lower than the last.
            postings.sort()
            await db.executemany("INSERT INTO postings (rowid, words) VALUES (?, ?)", postings)
            await _add_words(db, words - self._known)
            await db.execute("UPDATE serial SET next = ?", (self._serial,))
        if len(self._known) > _KNOWN_WORDS:
            self._known.clear()
        self._known |= words
        for path in gone:
            self.sources.pop(path, None)
        self.sources.update((source.file, source) for source in sources)

    async def erase_dropped(self) -> None:
        """Leave no word that only files which are gone, or were read anew, had."""
        self._known.clear()
        async with self.database.transaction() as db:
            await db.executescript(_ERASE_DROPPED)
        await self.database.drop_free_pages()

    async def plan(
        self,
        clues: list[Clue],
        breadth: int,
        folders: list[str],
        source: Source | None,
        tools: bool,
    ) -> str | None:
        """An FTS5 query that finds every text that can match, or None if there is none.

        A clue that more than `breadth` words fit narrows too little to be worth its cost.
        """
        groups = [] if tools else [[_USUAL]]
        if source:
            groups.append([_SOURCE.format(source.id)])
        if folders:
            groups.append([_PROJECT.format(subjects.token(cwd)) for cwd in folders])
        for clue in clues[:_CLUES]:
            if not (words := await self._words(clue, breadth + 1)):
                return None
            if len(words) <= breadth:
                groups.append(words)
        return " AND ".join(f"({' OR '.join(map(_quoted, words))})" for words in groups)

    async def candidates(self, plan: str, below: int, limit: int) -> list[Candidate]:
        """The newest texts that fit the plan and have an id under `below`."""
        name, tables = "texts.id", "texts"
        if plan:
            name, tables = "postings.rowid", "postings(:plan) CROSS JOIN texts"
        # As one row: each row fetched has to win Python's lock back from the event loop.
        [(rows,)] = await self.database.select(
            f"""
            SELECT json_group_array(json(candidate)) FROM (
                SELECT json_array(
                    texts.id, file, generation, number, entry, start, size, on_request
                ) AS candidate
                FROM {tables} CROSS JOIN sources
                WHERE texts.id = {name} AND sources.id = source AND {name} < :below
                ORDER BY {name} DESC LIMIT :limit
            )
            """,
            plan=plan,
            below=below,
            limit=limit,
        )
        return sorted(msgspec.json.decode(rows, type=list[Candidate]), key=lambda c: -c.id)

    async def _words(self, clue: Clue, limit: int) -> list[str]:
        text = clue.text
        if clue.starts and clue.ends:
            return [text]
        padded = text + "  " * clue.ends
        grams = " AND ".join({_quoted(padded[at : at + 3]) for at in range(len(padded) - 2)})
        fits = "substr(w.word, -length(:text)) = :text" if clue.ends else "instr(w.word, :text)"
        if clue.starts:
            where = "words w WHERE w.word >= :text AND w.word < :text || char(0x10FFFF)"
        elif grams:
            where = f"trigrams(:grams) CROSS JOIN words w WHERE w.id = trigrams.rowid AND {fits}"
        elif is_punctuation(text):
            where = f"words w INDEXED BY rare_starts WHERE {_RARE_START} AND {fits}"
        else:
            where = f"words w WHERE {fits}"
        query = f"SELECT json_group_array(word) FROM (SELECT w.word FROM {where} LIMIT :limit)"
        [(words,)] = await self.database.select(query, text=text, grams=grams, limit=limit)
        return msgspec.json.decode(words, type=list[str])

    def _next(self) -> int:
        self._serial += 1
        return self._serial - 1


async def _add_words(db: aiosqlite.Connection, words: set[str]) -> None:
    [(last,)] = await db.execute_fetchall("SELECT coalesce(max(id), 0) FROM words")
    new = encode(sorted(filterfalse(is_gram, words))).decode()
    await db.execute("INSERT OR IGNORE INTO words (word) SELECT value FROM json_each(?)", (new,))
    await db.execute(
        "INSERT INTO trigrams (rowid, word) SELECT id, word || '  ' FROM words WHERE id > ?",
        (last,),
    )


def _quoted(word: str) -> str:
    return '"{}"'.format(word.replace('"', '""'))
