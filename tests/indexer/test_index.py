"""What the index reads, keeps and rebuilds."""

import asyncio
import json
import os
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from datetime import timedelta

import psutil
import pytest

from pibus_indexer.follow import disk, watcher
from pibus_indexer.follow.reading_process import ReadingProcess
from pibus_indexer.index import InUse, open_index
from pibus_indexer.queries.history import entries_after
from pibus_proto.api.index_api import ListQuery, SearchQuery, UsageQuery
from pibus_proto.api.site_api import BranchQuery, FileQuery
from pibus_proto.errors import Refusal
from tests.indexer.files import START, ids, text
from tests.support.waiting import until

SAMPLES = 100_000
"""Bytes that fingerprints may take, which do not grow with the file."""


@pytest.fixture
def bytes_read(monkeypatch):
    """By inode."""
    counts, read = Counter(), disk.OpenFile.read

    def counted(self, start, size):
        counts[self.stamp().inode] += len(data := read(self, start, size))
        return data

    monkeypatch.setattr(disk.OpenFile, "read", counted)
    return counts


async def hits(index, typed, **options):
    with suppress(Refusal):  # while it is rebuilt
        page = json.loads(await index.search(SearchQuery(typed, **options)))
        return [hit["entryId"] for hit in page["hits"]]


async def entries(index, session):
    async def read(view):
        return [json.loads(line) for _, line in view.lines(view.branch(None))]

    return await index.session_files.read(session.file, read)


async def test_when_one_of_2000_files_grows_only_its_new_bytes_are_read(own, bytes_read):
    for _ in range(1999):
        own.session().chat("hello")
    session = own.session().chat(*["filler " * 50] * 3000)
    assert session.path.stat().st_size > 10 * SAMPLES

    async def grows_cheaply(index, words):
        assert await hits(index, words) == [session.entries[-1]["id"]]
        assert list(bytes_read) == [session.path.stat().st_ino]
        assert bytes_read.total() < SAMPLES

    async with own.open() as index:
        assert len(index.listing.rows) == 2000
        bytes_read.clear()
        session.chat("while running")
        await own.catch_up(index)
        await grows_cheaply(index, "while running")
    bytes_read.clear()
    session.chat("while stopped")
    async with own.open() as index:
        await grows_cheaply(index, "while stopped")
        assert await entries(index, session) == session.entries


async def test_a_first_scan_gives_titles_then_counts_then_search_newest_first(own):
    sessions = [own.session(at=START + timedelta(hours=n)) for n in range(40)]
    for number, session in enumerate(sessions):
        session.chat(f"prompt {number}", "x" * 30_000).add("session_info", name=f"name {number}")
        os.utime(session.save().path, (session.at.timestamp(),) * 2)
    async with open_index(own.settings) as index:
        steps = []

        def counted(path, _):
            titles = [row.title for row in index.listing.page(ListQuery(), None).sessions]
            assert titles == [f"name {number}" for number in reversed(range(40))]
            steps.append((path, index.progress.scan().stage, len(index.texts.stretches)))

        index.session_files.listeners.append(counted)
        await index.watcher.scan()
        assert index.progress.scan().stage == "titles"
        await until(lambda: index.progress.scan().stage == "done")
        assert steps == [(session.file, "counts", 0) for session in reversed(sessions)]
        assert len(await hits(index, "prompt")) == 40


@pytest.mark.parametrize("killed", [False, True])
async def test_a_large_first_scan_is_read_by_processes_that_end_with_it(own, monkeypatch, killed):
    monkeypatch.setattr(watcher, "_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(watcher, "_MOST_PROCESSES", 2)
    sessions = [own.session().chat(f"prompt {n}", "answer") for n in range(20)]
    sessions[0].append(b"no entry\n").chat("after a gap")
    pids, answers, read = set(), [], ReadingProcess.read

    async def watched(self, path, stamp):
        answers.append(answer := await read(self, path, stamp))
        pids.add(self._process.pid)
        if killed and answer:
            self._process.kill()
        return answer

    monkeypatch.setattr(ReadingProcess, "read", watched)
    async with own.open() as index:
        assert (len(pids), len(answers), all(answers)) == (2, 20, not killed)
        for session in sessions:
            assert await entries(index, session) == session.entries
        assert (await index.usage(UsageQuery())).total.requests == 20
        await until(lambda: not any(map(psutil.pid_exists, pids)))


def overwrite(path, start):
    with path.open("r+b") as file:
        size = path.stat().st_size
        file.seek(int(size * start))
        file.write(b"\x55" * (size - file.tell()))


def make_older(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 1")


def flip_a_stored_id(path):
    path.write_bytes(path.read_bytes().replace(b"\xffmarked\xff", b"\xffmarxed\xff"))


@pytest.mark.parametrize(
    "harm",
    [
        os.unlink,
        make_older,
        flip_a_stored_id,
        lambda path: overwrite(path, 0),
        lambda path: overwrite(path, 0.6),
        lambda path: os.truncate(path, 5000),
    ],
    ids=["deleted", "older", "one byte", "garbage", "half garbage", "cut short"],
)
@pytest.mark.parametrize("name", ["catalog", "search"])
async def test_a_deleted_damaged_or_older_index_rebuilds_itself(own, name, harm):
    session = own.session().chat(*(f"word{n} " * 9 for n in range(300)))
    session.add("session_info", id="marked", name="the needle")
    async with own.open() as index:
        await index.row(FileQuery(session.save().file))
    [path] = own.home.glob(f"index/*/{name}.sqlite")
    harm(path)
    async with own.open() as index:
        assert await entries(index, session) == session.entries
        assert (await index.row(FileQuery(session.file))).message_count == 300

        async def searchable():
            return await hits(index, "needle") == ["marked"]

        await until(searchable)
        await own.catch_up(index)
        assert not index.texts.damaged.is_set()
        assert await searchable()


async def test_the_words_of_deleted_sessions_are_dropped(own):
    kept, gone = own.session().chat("kept"), own.session().chat(*["vanishing"] * 50)
    async with own.open() as index:
        gone.path.unlink()
        await own.catch_up(index)
        kept.chat("more")
        await own.catch_up(index)
        assert await hits(index, "kept") == [kept.entries[0]["id"]]
    [path] = own.home.glob("index/*/search.sqlite")
    assert b"vanishing" not in path.read_bytes()


async def test_search_and_usage_are_whole_with_the_counts_and_the_index_only_saves_reading(
    own, bytes_read
):
    sessions = [own.session().chat(*["filler " * 50] * 100) for _ in range(20)]
    output = sessions[3].result(text("a quillwort"))
    prompt = sessions[3].chat("the quillwort").entries[-1]["id"]

    async def are_whole(index):
        assert await hits(index, "quillwort") == [prompt]
        assert await hits(index, "quillwort", tools=True) == [prompt, output]
        assert (await index.usage(UsageQuery())).total.requests == 20 * 50

    async with open_index(own.settings) as index:
        async with index.search_updater._writing:
            await index.watcher.scan()
            await are_whole(index)
            assert not index.texts.stretches
        await own.catch_up(index)
        bytes_read.clear()
        await are_whole(index)
        assert list(bytes_read) == [sessions[3].path.stat().st_ino]


async def test_payments_outlast_a_write_that_fails_or_is_cancelled(own):
    session = own.session().chat("a", "b")
    async with own.open() as index:
        catalog = index.session_files.catalog
        await catalog.flush()
        await catalog._database._writer.execute("PRAGMA query_only = ON")
        await index.row(FileQuery(session.chat("c", "d").file))
        await catalog.flush()
        await catalog._database._writer.execute("PRAGMA query_only = OFF")
        await index.row(FileQuery(session.chat("e", "f").file))
        writing = asyncio.create_task(catalog.flush())
        await asyncio.sleep(0)
        writing.cancel()
        await index.row(FileQuery(session.chat("g", "h").file))
        assert (await index.usage(UsageQuery())).total.requests == 4


async def test_a_line_past_the_limit_is_skipped_with_a_note(own, monkeypatch):
    monkeypatch.setattr(disk, "MAX_RECORD_BYTES", 300_000)
    session = own.session().chat("before", "x" * 400_000, "y" * 200_000)
    async with own.open() as index:
        assert await entries(index, session) == session.entries[::2]
        [note] = index.session_files.indexed_files[session.file].summary.notes()
        assert (note.line, "longer than" in note.reason) == (3, True)


async def test_an_index_has_one_writer_and_none_of_it_is_in_the_store(own):
    session = own.session().chat("hello")
    async with own.open():
        with pytest.raises(InUse):
            async with own.open():
                pass
    shutil.rmtree(own.root / ".pibus")
    assert [path for path in own.root.rglob("*") if path.is_file()] == [session.path]


async def test_following_a_branch_reads_only_the_entries_that_it_returns(own, bytes_read):
    session = own.session().chat(*["filler " * 50] * 3000)
    *_, fork, left = ids(session.entries)
    right = [session.user("right", parent=fork), session.answer("on")]
    session.save()
    async with own.open() as index:

        async def after(name, **more):
            query = BranchQuery(session.file, name, **more)
            reply = await index.session_files.read(session.file, lambda v: entries_after(v, query))
            return (found := json.loads(reply)["entries"]) and ids(found)

        bytes_read.clear()
        assert await after(fork) == right
        assert bytes_read.total() < SAMPLES
        assert await after(fork, leaf=left) == [left]
        assert await after(right[-1]) == await after("", leaf="") == []
        assert len(await after("")) == 3001
        assert await after(left) is await after("unknown") is None
        assert await after(fork, leaf="unknown") is await after(fork, max_bytes=50) is None
