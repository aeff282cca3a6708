"""The log's writer: in order, exactly once, and only while it owns the log."""

import asyncio

import pytest

from pibus_proto.log.fold import FoldedLog
from pibus_proto.records import StateUpdate
from pibus_proto.wire import encode
from pibus_runner.session import log_writer
from pibus_runner.session.log_writer import Fenced, LogWriter
from pibus_runtime.log.store import Log
from pibus_runtime.tasks import Tasks
from tests.runner.in_memory import MemoryStream
from tests.support.waiting import until


@pytest.fixture
def log():
    log = Log.__new__(Log)
    log.stream = MemoryStream()
    return log


@pytest.fixture
async def own(log):
    tasks = Tasks()

    async def own():
        writer = LogWriter(log, "key", *await log.load("key"))
        tasks.spawn(writer.run())
        return writer

    yield own
    await tasks.close()


async def write(writer, *values):
    for value in values:
        writer.append(encode(StateUpdate(str(value)[:9], value)))
    await writer.stored()


def values(log):
    return [record["value"] for record in log.stream.records]


async def test_a_lost_request_or_reply_stores_nothing_twice(log, own):
    writer = await own()
    log.stream.faults = [("before", TimeoutError()), ("after", TimeoutError())]
    await write(writer, 1, 2)
    await write(writer, 3)
    assert values(log) == [1, 2, 3]
    assert writer.trouble is None


async def test_a_replaced_owner_is_fenced(log, own):
    first = await own()
    await write(first, 1)
    await write(await own(), 2)
    with pytest.raises(Fenced):
        await write(first, 3)
    assert values(log) == [1, 2]


async def test_after_the_store_is_lost_a_reader_still_gets_the_whole_fold(log, own):
    writer = await own()
    await write(writer, 1)
    log.stream.messages.clear()
    await write(writer, 2)
    folded, _ = await log.load("key")
    assert (folded.value("1"), folded.value("2"), folded.floor) == (1, 2, 0)


async def test_a_large_record_travels_in_parts(log, own):
    await write(await own(), large := "x" * 1_200_000)
    assert len([m for m in log.stream.messages if ".log." in m.subject]) == 3
    assert (await log.load("key"))[0].value("x" * 9) == large


async def test_its_source_is_paused_while_too_much_is_unstored(log, monkeypatch):
    monkeypatch.setattr(log_writer, "BUFFER_BYTES", 100)
    writer, pauses = LogWriter(log, "key", FoldedLog(), 0), []
    writer.pause = pauses.append
    writer.append(encode(StateUpdate("a", "x" * 100)))
    running = asyncio.create_task(writer.run())
    await writer.stored()
    running.cancel()
    assert pauses == [True, False]


@pytest.mark.parametrize("kept", [slice(0, 0), slice(0, 1), slice(1, 3), slice(2, 3), slice(0, 3)])
async def test_a_copy_of_the_fold_makes_up_for_what_the_log_has_lost(log, own, kept):
    writer = await own()
    await write(writer, 1)
    await write(writer, 2)
    copy, _ = await log.load("key")
    await write(writer, 3)
    log.stream.messages = log.stream.messages[kept]
    folded, _ = await log.load("key", copy)
    assert [folded.value(name) for name in "123"] == [1, 2, 3 if kept.stop == 3 else None]
    assert not folded.floor


@pytest.mark.parametrize(("words", "is_held"), [(2, False), (3, True)])
async def test_a_flood_of_words_is_stored_less_often_but_never_keeps_a_waiter(
    log, own, monkeypatch, words, is_held
):
    monkeypatch.setattr(log_writer, "_FLOOD_PACE_SECONDS", 3600)
    monkeypatch.setattr(log_writer, "_PACE_SECONDS", 0)
    monkeypatch.setattr(log_writer, "_PACE_SECONDS_PER_WRITER", 0)
    writer = await own()
    for _ in range(words):
        writer.append(b'{"type":"message_update"}')
    await until(lambda: not writer.unstored)
    assert LogWriter._streaming == is_held
    await write(writer, 1)
    assert len(log.stream.records) == words + 1
