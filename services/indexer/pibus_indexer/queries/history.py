"""Pages of a session's entries. A long one is handed out in pieces, and nothing is kept between."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.format import context
from pibus_indexer.format.entries import clean, parse
from pibus_indexer.format.tree import NONE, BranchRanges
from pibus_indexer.pace import Pace
from pibus_indexer.queries import light_entries, markdown
from pibus_indexer.queries.listing import model_name
from pibus_proto.api import site_api
from pibus_proto.api.history_api import ExportQuery, HistoryHead, HistoryQuery, Piece
from pibus_proto.api.index_api import SessionRow
from pibus_proto.errors import Refusal
from pibus_proto.log.cursor import Cursor
from pibus_proto.wire import encode, mend
from pibus_runtime.bus.parcels import CHUNK_BYTES

_PIECE_BYTES = CHUNK_BYTES - 64 * 2**10
"""Leaves room for the last entry, so that most pieces cross the bus as one message."""


def unsaved(ref: site_api.SessionRef) -> bytes:
    """The history of a session that pi has not written yet."""
    head = HistoryHead(
        *(ref.site, ref.key, ref.file, ref.cwd),
        header=None,
        session=None,
        model=None,
        thinking_level="off",
        leaf_id="",
        active=True,
        total=0,
        start=0,
        has_before=False,
        has_after=False,
        cursor=str(Cursor()),
        skipped=[],
        skipped_count=0,
    )
    return b"[]\n" + _opening(head) + b"]}"


def page(session: OpenSession, row: SessionRow, query: HistoryQuery) -> bytes:
    tree, summary = session.tree, session.indexed.summary
    branch, start, stop = _window(session, query)
    assert summary.header
    header = mend(clean(session.file.read(summary.header.start, summary.header.size))).strip()
    head = HistoryHead(
        *(row.site, row.key, row.file, row.cwd),
        header=msgspec.Raw(header),  # type: ignore[arg-type]  # encoded as the object that it is
        session=row,
        model=model_name(context.model(tree, branch, session.entry)),
        thinking_level=context.thinking_level(tree, branch, session.entry),
        leaf_id=tree.id(branch.leaf),
        active=branch.leaf == session.leaf,
        total=len(branch),
        start=start,
        has_before=start > 0,
        has_after=stop < len(branch),
        cursor=str(Cursor(leaf=tree.id(branch.leaf))) if stop == len(branch) else None,
        skipped=summary.notes(),
        skipped_count=summary.skipped_count + summary.torn,
    )
    generation = session.indexed.generation
    whole = Piece(
        session.path, generation, "light" if query.light else "full", branch.leaf, start, stop
    )
    return _begin(session, row.site, whole, _opening(head))


def export(session: OpenSession, row: SessionRow, query: ExportQuery) -> bytes:
    generation = session.indexed.generation
    if query.format == "jsonl":
        whole = Piece(session.path, generation, "jsonl", NONE, 0, session.indexed.stamp.size)
        return _begin(session, row.site, whole)
    branch = session.branch(query.leaf)
    whole = Piece(session.path, generation, "markdown", branch.leaf, 0, len(branch))
    return _begin(session, row.site, whole, markdown.heading(row).encode())


def read(session: OpenSession, site: str, piece: Piece) -> bytes:
    if piece.generation != session.indexed.generation:
        raise Refusal(
            "conflict", "The session's file was rewritten while it was being sent.", "rewritten"
        )
    if piece.form == "jsonl":
        return session.file.read(piece.start, piece.stop - piece.start)
    branch = session.tree.branch(piece.leaf).part(piece.start, piece.stop)
    lines = (line for _, line in session.lines(branch))
    if piece.form == "markdown":
        return "".join(markdown.section(parse(line)) for line in lines).encode()
    parts = map(session.joined, branch.runs)
    light = (light_entries.lighten(line, site, session.path) for line in lines)
    body = clean(b",".join(light if piece.form == "light" else parts))
    return body + (b"]}" if piece.is_last else b",")


def _begin(session: OpenSession, site: str, whole: Piece, opening: bytes = b"") -> bytes:
    """A line that lists the later pieces, then the first."""
    first, *later = (
        msgspec.structs.replace(whole, start=start, stop=stop, is_last=stop == whole.stop)
        for start, stop in pairwise([whole.start, *_cuts(session, whole), whole.stop])
    )
    return b"".join((encode(later), b"\n", opening, read(session, site, first)))


def _cuts(session: OpenSession, whole: Piece) -> Iterator[int]:
    """What is read counts, not what is left of it, so that a piece takes bounded time."""
    if whole.form == "jsonl":
        yield from range(_PIECE_BYTES, whole.stop, _PIECE_BYTES)
        return
    starts, sizes = session.tree.starts, session.tree.sizes
    index, room = whole.start, _PIECE_BYTES
    for run in session.tree.branch(whole.leaf).part(whole.start, whole.stop).runs:
        first = run.start
        while first < run.stop:
            if room <= 0:
                yield index
                room = _PIECE_BYTES
            stop = bisect_left(starts, starts[first] + room, first, run.stop)
            room -= starts[stop - 1] + sizes[stop - 1] - starts[first]
            index, first = index + stop - first, stop


async def entries_after(session: OpenSession, query: site_api.BranchQuery) -> bytes:
    """Answer `BRANCH`."""
    tree = session.tree
    after = tree.search(query.after) if query.after else NONE
    leaf = session.leaf if query.leaf is None else tree.search(query.leaf) if query.leaf else NONE
    unknown = (query.after and after == NONE) or (query.leaf and leaf == NONE)
    branch = None if unknown else tree.between(after, leaf)
    if branch is None:
        return encode(site_api.Branch(None))
    if sum(sum(tree.sizes[run.start : run.stop]) for run in branch.runs) > query.max_bytes:
        return encode(site_api.Branch(None))
    entries: list[msgspec.Raw] = []
    pace = Pace()
    for _, line in session.lines(branch):
        entries.append(msgspec.Raw(clean(line)))
        await pace.step()
    return encode(site_api.Branch(entries))


def saved_state(session: OpenSession) -> site_api.SavedState:
    tree, summary, branch = session.tree, session.indexed.summary, session.branch(None)
    assert summary.header
    model = model_name(context.model(tree, branch, session.entry))
    return site_api.SavedState(
        session_id=summary.header.id,
        session_name=summary.name or None,
        model=msgspec.to_builtins(model),
        thinking_level=context.thinking_level(tree, branch, session.entry),
        message_count=context.message_count(tree, branch, session.entry),
        leaf_id=tree.id(session.leaf),
    )


def _opening(head: HistoryHead) -> bytes:
    return encode(head)[:-1] + b',"entries":['


def _window(session: OpenSession, query: HistoryQuery) -> tuple[BranchRanges, int, int]:
    anchors = [name for name in (query.before, query.after, query.around) if name]
    if len(anchors) > 1:
        raise Refusal("bad_request", "Give only one of before, after and around.")
    branch = session.branch(query.leaf)
    if not anchors:
        return branch, max(len(branch) - (query.limit or len(branch)), 0), len(branch)
    number = session.number(anchors[0])
    if branch.index(number) is None and not query.leaf:
        branch = session.tree.branch(session.tree.newest_leaf(number))
    if (index := branch.index(number)) is None:
        raise Refusal(
            "not_found", f"Entry {anchors[0]!r} is not on the branch to {query.leaf!r}.", "no_entry"
        )
    limit = query.limit or len(branch)
    if query.before:
        return branch, max(index - limit, 0), index
    start = index + 1 if query.after else max(min(index - limit // 2, len(branch) - limit), 0)
    return branch, start, min(start + limit, len(branch))
