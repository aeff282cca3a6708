"""The second reading of a file's entries, for their words and their cost."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.format.entries import milliseconds, parse
from pibus_indexer.format.tree import BranchRanges
from pibus_indexer.pace import Pace
from pibus_indexer.queries.usage import Payment, payment
from pibus_indexer.search.passages import ON_REQUEST, passages
from pibus_indexer.search.words import words_of


class Text(NamedTuple):
    """What is searched of an entry by default, or what is searched of it on request."""

    at: int
    number: int
    entry: str
    start: int
    size: int
    on_request: bool
    words: str


@dataclass
class Extract:
    generation: str
    born: int
    stop: int
    """The number of the first entry that is not in it."""
    texts: list[Text] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    payments: list[Payment] = field(default_factory=list)


async def extract(session: OpenSession, first: int, most_bytes: int, pace: Pace) -> Extract:
    tree, indexed = session.tree, session.indexed
    assert indexed.summary.header
    found = Extract(indexed.generation, milliseconds(indexed.summary.header.timestamp), first)
    unread = BranchRanges([range(first, indexed.count)] if first < indexed.count else [])
    for number, line in session.lines(unread):
        entry = parse(line)
        at = milliseconds(entry.timestamp) or found.born
        texts: dict[bool, list[str]] = {}
        for kind, text in passages(entry):
            texts.setdefault(kind in ON_REQUEST, []).append(text)
        for on_request, parts in texts.items():
            words = words_of(" ".join(parts))
            found.words |= words
            place = tree.starts[number], tree.sizes[number]
            found.texts.append(Text(at, number, entry.id, *place, on_request, " ".join(words)))
        if paid := payment(entry, at, number):
            found.payments.append(paid)
        found.stop = number + 1
        if (most_bytes := most_bytes - len(line)) <= 0:
            break
        await pace.step()
    return found
