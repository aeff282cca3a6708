"""The line reader, against a reading that is too simple to be wrong."""

import io
import json
from datetime import UTC, datetime
from itertools import pairwise

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from pibus_indexer.format.entries import all_milliseconds, clean, milliseconds
from pibus_indexer.format.reader import Reader, Summary, repair
from pibus_indexer.format.tree import NONE, Links, Tree
from pibus_proto.wire import mend
from tests.indexer.files import line, usage

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

NAMES = st.sampled_from("abcdefgh")
TEXTS = st.lists(st.sampled_from(["a", "\n", "中", "\ud83d", "😀", "\u2028", "\\", '"', "\r"]))
ODD = st.sampled_from([None, 5, -1, 1e300, "text", [], [None], {"cost": 3}, True])
MESSAGES = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant", "toolResult", "hookMessage", "oracle"]),
        "content": TEXTS.map("".join) | ODD,
        "usage": st.just(usage()) | ODD,
    }
)
ENTRIES = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["message", "message", "compaction", "session_info", "new_kind"]),
        "id": NAMES,
        "parentId": st.none() | NAMES,
    },
    optional={"message": MESSAGES | ODD, "name": ODD, "firstKeptEntryIndex": ODD},
)
JUNK = [
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"\xff",
    b"\0",
    b"{",
    b'"',
    b"\\",
    b"[" * 2000,
    b"7\n",
    b"{}\n",
]


@st.composite
def damaged_files(draw):
    header = {"type": "session", "version": draw(st.integers(1, 3)), "id": "s", "cwd": "/"}
    body = bytearray(b"".join(map(line, draw(st.lists(ENTRIES, max_size=8)))))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(body)))
        body[at : at + draw(st.sampled_from([0, 0, 1, 30, 9999]))] = draw(
            st.sampled_from([b"", *JUNK])
        )
    return line(header) + bytes(body)


def stored(tree):
    """The tree as it is after a restart."""
    links = msgspec.msgpack.decode(msgspec.msgpack.encode(tree.links), type=Links)
    again = Tree(links)
    for start in range(0, len(tree), 3):
        again.restore(tree.columns(start, start + 3))
    return again


def read(data, cuts=()):
    """Read a file that was seen at each of these sizes while it grew."""
    summary, tree = Summary(), Tree()
    for size in [*sorted(cuts), len(data)]:
        if summary.open_line and data[summary.position : size][:1] not in (b"", b"\n"):
            summary, tree = Summary(), Tree()
        tree = stored(tree) if len(tree) else tree
        Reader(summary, tree).feed(io.BytesIO(data[summary.position : size]).readlines())
    return summary, tree


def entries_of(data, tree):
    places = enumerate(zip(tree.starts, tree.sizes, strict=True))
    return [clean(repair(data[at : at + size], tree, n)) for n, (at, size) in places]


def plainly_read(data):
    """The entries, and the numbers of the lines that are none."""
    entries, skipped = [], []
    for number, raw in enumerate(data.split(b"\n")[1:], 2):
        try:
            value = json.loads(mend(raw.decode(errors="replace").encode()))
        except (ValueError, RecursionError):
            value = None
        if isinstance(value, dict) and any(value.get(name) for name in ("type", "id")):
            entries.append(value)
        elif raw.strip():
            skipped.append(number)
    return entries, skipped


@quick
@given(damaged_files())
def test_every_good_line_is_an_entry_and_every_other_a_note(data):
    summary, tree = read(data)
    expected, skipped = plainly_read(data)
    assert [note.line for note in summary.notes()] == skipped
    assert summary.message_count == sum(entry.get("type") == "message" for entry in expected)
    for served, written in zip(entries_of(data, tree), expected, strict=True):
        assert b"\n" not in served
        assert b"\r" not in served
        entry = msgspec.json.decode(served)
        assert entry == json.loads(served)
        assert entry["id"]
        if summary.header.version == 3 and written.get("id"):
            assert entry == written


@quick
@given(damaged_files(), st.lists(st.integers(0, 1200), max_size=6))
def test_reading_in_steps_gives_what_reading_at_once_gives(data, cuts):
    (summary, tree), (stepped_summary, stepped) = read(data), read(data, cuts)
    assert stepped_summary == summary
    assert entries_of(data, stepped) == entries_of(data, tree)
    assert [stepped.parent(n) for n in range(len(tree))] == list(map(tree.parent, range(len(tree))))


@quick
@given(st.lists(st.tuples(NAMES, st.none() | NAMES), min_size=1, max_size=14), st.data())
def test_a_branch_is_pis_walk_whatever_the_ids_repeat_or_point_at(links, data):
    header = line({"type": "session", "version": 3, "id": "s"})
    file = header + b"".join(line({"type": "x", "id": a, "parentId": b}) for a, b in links)
    _, tree = read(file, data.draw(st.lists(st.integers(0, len(file)), max_size=4)))
    by_id = {name: number for number, (name, _) in enumerate(links)}
    for name, leaf in by_id.items():
        path, at = [], leaf
        while at is not None and at not in path:
            path.insert(0, at)
            at = by_id.get(links[at][1])
        assert tree.search(name) == leaf
        assert list(tree.branch(leaf)) == list(tree.between(NONE, leaf)) == path
        for after in range(len(links)):
            rest = tree.between(after, leaf)
            assert list(rest) == path[path.index(after) + 1 :] if after in path else rest is None
        for start, stop in pairwise([0, len(path) // 2, len(path)]):
            assert list(tree.branch(leaf).part(start, stop)) == path[start:stop]


@quick
@given(
    st.lists(
        st.datetimes(timezones=st.none() | st.just(UTC)).map(datetime.isoformat) | st.just("soon")
    )
)
def test_many_times_are_read_as_each_would_be(timestamps):
    assert all_milliseconds(timestamps) == [milliseconds(each) for each in timestamps]
