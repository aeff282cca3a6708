"""Finds the newest entries that hold a text: the index proposes, and the files decide."""

import time
from contextlib import ExitStack

import msgspec

from pibus_indexer.follow.disk import GONE, OpenFile
from pibus_indexer.follow.session_files import SessionFiles
from pibus_indexer.format.entries import milliseconds, parse
from pibus_indexer.pace import Pace
from pibus_indexer.queries.listing import Listing
from pibus_indexer.search.passages import ON_REQUEST, passages
from pibus_indexer.search.word_index import Candidate, Source, WordIndex
from pibus_indexer.search.words import SearchText
from pibus_proto.api.index_api import Hit, SearchQuery
from pibus_proto.errors import Refusal

_SECONDS = 2.0
"""After this long a page ends early, and its cursor continues the search."""
_BREADTHS = (64, 4000)
"""A clue that many words fit is likely to be common. Only if it proves rare are all looked up."""
_FIRST_TRY = 500
_MOST_AT_ONCE = 2000
_NEWEST = 2**63 - 1


class HitFinder:
    def __init__(self, index: WordIndex, session_files: SessionFiles, listing: Listing) -> None:
        self._index = index
        self._files = session_files
        self._listing = listing

    async def find(
        self, query: SearchQuery, folders: list[str], source: Source | None
    ) -> tuple[list[Hit], str | None]:
        """Return a page of hits, and the cursor of the next."""
        wanted = SearchText(query.q, query.words)
        below = _parse_cursor(query.cursor)
        hits: list[Hit] = []
        deadline = time.monotonic() + _SECONDS
        breadths = iter(_BREADTHS)
        plan, tried, count = None, 0, query.limit + 1
        pace = Pace()
        while wanted.terms:
            if (plan is None or tried > _FIRST_TRY) and (breadth := next(breadths, None)):
                plan = await self._index.plan(wanted.clues(), breadth, folders, source, query.tools)
            if plan is None:
                break
            candidates = await self._index.candidates(plan, below, count)
            with _CandidateReader() as reader:
                for candidate in candidates:
                    if hit := self._confirm(candidate, reader.read(candidate), wanted):
                        if len(hits) == query.limit:
                            return hits, hits[-1].position
                        hits.append(hit)
                    below = candidate.id
                    if time.monotonic() > deadline:
                        return hits, _position(below)
                    await pace.step()
            if len(candidates) < count:
                break
            tried, count = tried + count, min(count * 4, _MOST_AT_ONCE)
        return hits, None

    def _confirm(self, candidate: Candidate, line: bytes, wanted: SearchText) -> Hit | None:
        indexed = self._files.indexed_files.get(candidate.file)
        if not indexed or indexed.generation != candidate.generation or not wanted.may_be_in(line):
            return None
        try:
            entry = parse(line)
        except msgspec.DecodeError:
            return None  # The file is being rewritten, and is indexed again after that.
        for kind, text in sorted(passages(entry), key=lambda passage: passage[0] in ON_REQUEST):
            if kind in ON_REQUEST and not candidate.on_request:
                break
            if kind == "title" and candidate.number != indexed.summary.name_entry:
                break
            if (parts := wanted.snippet(text)) is None:
                continue
            if candidate.on_request and kind not in ON_REQUEST:
                break  # The entry is a hit already.
            row = self._listing.row(candidate.file)
            return Hit(
                *(row.site, row.key, row.file, row.cwd, row.title),
                entry_id=candidate.entry,
                kind=kind,
                at=milliseconds(entry.timestamp) or candidate.at,
                snippet="".join(parts),
                parts=parts,
                position=_position(candidate.id),
            )
        return None


class _CandidateReader(ExitStack):
    """Keeps the last file open: neighbours in time are mostly of one session."""

    _open: tuple[str, OpenFile] | None = None

    def read(self, candidate: Candidate) -> bytes:
        if self._open is None or self._open[0] != candidate.file:
            self.close()
            self._open = None
            try:
                self._open = candidate.file, self.enter_context(OpenFile(candidate.file))
            except OSError as error:
                if error.errno not in GONE:
                    raise
                return b""
        return self._open[1].read(candidate.start, candidate.size)


def _position(text: int) -> str:
    return f"{text:016x}"


def _parse_cursor(cursor: str | None) -> int:
    try:
        return min(max(int(cursor, 16), 0), _NEWEST) if cursor else _NEWEST
    except ValueError:
        raise Refusal("bad_request", f"{cursor!r} is not the cursor of a search.") from None
