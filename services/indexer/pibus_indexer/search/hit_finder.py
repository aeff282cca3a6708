"""Finds the newest entries that hold a text: the index rules out, and the files decide.

What the index does not have yet is read in the files, so a search never waits for it.
"""

import time
import zlib
from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import suppress

from pibus_indexer.follow.catalog import IndexedFile
from pibus_indexer.follow.disk import SLICE_BYTES
from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.follow.session_files import SessionFiles
from pibus_indexer.format.entries import parse
from pibus_indexer.format.tree import BranchRanges
from pibus_indexer.pace import Pace
from pibus_indexer.queries.listing import Listing
from pibus_indexer.search.passages import ON_REQUEST, passages
from pibus_indexer.search.text_index import Clues, TextIndex
from pibus_indexer.search.words import SearchText
from pibus_proto.api.index_api import Hit, SearchQuery
from pibus_proto.errors import Refusal

_SECONDS = 2.0
"""After this long a page ends early, and its cursor continues the search."""
_NEWEST = 16**28 - 1


class HitFinder:
    """One page of one search."""

    def __init__(
        self, index: TextIndex, session_files: SessionFiles, listing: Listing, query: SearchQuery
    ) -> None:
        self._index = index
        self._files = session_files
        self._listing = listing
        self._query = query
        self._wanted = SearchText(query.q, query.words)
        self._clues = Clues(self._wanted.terms, query.tools)
        self._below = _parse_cursor(query.cursor)
        self._pace = Pace()
        self._hits: list[tuple[int, Hit]] = []
        """The newest so far, oldest first: a page, and one more to show that another follows."""

    async def find(self, files: dict[str, IndexedFile]) -> tuple[list[Hit], str | None]:
        """Return a page of hits, and the cursor of the next."""
        deadline, unread = time.monotonic() + _SECONDS, 0
        order = sorted(files, key=lambda path: -files[path].summary.latest)
        for path in order if self._wanted.terms else ():
            indexed = files[path]
            top = _position(indexed.summary.latest + 1)
            if top <= self._floor(self._hits):
                break
            if top < self._below and path != order[0] and time.monotonic() > deadline:
                unread = top
                break
            await self._pace.step()
            if await self._is_worth_opening(indexed):
                with suppress(Refusal):  # It is gone, or is rewritten faster than we read.
                    self._hits = await self._files.read(path, self._add_hits, keep=False)
        hits = [hit for position, hit in reversed(self._hits) if position >= unread]
        if len(hits) > self._query.limit:
            return hits[: self._query.limit], hits[self._query.limit - 1].position
        return hits, _cursor(unread) if unread else None

    def _floor(self, hits: list[tuple[int, Hit]]) -> int:
        """Nothing below it can get onto the page."""
        return hits[0][0] if len(hits) > self._query.limit else -1

    async def _is_worth_opening(self, indexed: IndexedFile) -> bool:
        for candidates in self._candidates(indexed, self._hits):
            await self._pace.step()
            if candidates:
                return True
        return False

    def _candidates(
        self, indexed: IndexedFile, hits: list[tuple[int, Hit]]
    ) -> Iterator[list[range]]:
        """Stretch by stretch from the file's end, the entries that have to be read."""
        generation = indexed.generation
        stretches, reach = self._index.stretches.get(generation, []), self._index.reach(generation)
        if reach < indexed.count and _position(indexed.summary.earliest) < self._below:
            yield [range(reach, indexed.count)]
        for stretch in reversed(stretches):
            is_passed = _position(stretch.earliest) >= self._below
            if not is_passed and _position(stretch.latest + 1) > self._floor(hits):
                yield self._index.candidates(generation, stretch, self._clues)

    async def _add_hits(self, session: OpenSession) -> list[tuple[int, Hit]]:
        """To a copy, because a file that was rewritten meanwhile is read again."""
        hits = self._hits.copy()
        for candidates in self._candidates(session.indexed, hits):
            await self._pace.step()
            for numbers in candidates:
                for part, data in _slices(session, numbers):
                    if self._wanted.may_be_in(data):
                        for number, line in reversed([*session.lines(BranchRanges([part]))]):
                            self._add_hit(hits, session, number, line)
                            await self._pace.step()
                    await self._pace.step()
        return hits

    def _add_hit(
        self, hits: list[tuple[int, Hit]], session: OpenSession, number: int, line: bytes
    ) -> None:
        if not self._wanted.may_be_in(line):
            return
        summary, entry = session.indexed.summary, parse(line)
        assert summary.header
        at = summary.header.time_of(entry)
        position = _position(at) | zlib.crc32(session.path.encode()) << 32 | number
        if not self._floor(hits) < position < self._below:
            return
        for kind, text in sorted(passages(entry), key=lambda passage: passage[0] in ON_REQUEST):
            if kind in ON_REQUEST and not self._query.tools:
                return
            if kind == "title" and number != summary.name_entry:
                return
            if parts := self._wanted.snippet(text):
                row = self._listing.row(session.path)
                names = row.site, row.key, row.file, row.cwd, row.title, entry.id
                hit = Hit(*names, kind, at, "".join(parts), parts, _cursor(position))
                insort(hits, (position, hit), key=lambda each: each[0])
                del hits[: -self._query.limit - 1]
                return


def _slices(session: OpenSession, numbers: range) -> Iterator[tuple[range, bytes]]:
    """Entries with their bytes in the file, a few at a time and the last first."""
    starts, stop = session.tree.starts, min(numbers.stop, session.indexed.count)
    while stop > numbers.start:
        end = starts[stop - 1] + session.tree.sizes[stop - 1]
        first = bisect_left(starts, end - SLICE_BYTES, numbers.start, stop - 1)
        yield range(first, stop), session.file.read(starts[first], end - starts[first])
        stop = first


def _position(at: int) -> int:
    """The lowest of this time. The bits below it tell files apart, and then their entries."""
    return at << 64


def _cursor(position: int) -> str:
    return f"{position:028x}"


def _parse_cursor(cursor: str | None) -> int:
    try:
        return int(cursor, 16) if cursor else _NEWEST
    except ValueError:
        raise Refusal("bad_request", f"{cursor!r} is not the cursor of a search.") from None
