import asyncio
import json

import pytest

from pibus_compactor.diagnostics import Diagnostics
from pibus_proto.compaction import Config, DiagnosticEvent, EventQuery
from pibus_proto.compaction_text import parse_arguments
from pibus_proto.errors import Refusal
from pibus_proto.wire import now_ms
from tests.support.damage import zero_tail


def events(count, days_ago=0, session="s"):
    at = now_ms() - days_ago * 86_400_000
    return [
        DiagnosticEvent("ready", None, {"ms": n}, f"{at}-{n}", at, session) for n in range(count)
    ]


async def test_the_composer_and_the_shell_show_the_same_events(begin, pibus):
    session = await begin()
    await session.make_ready()
    await session.run()
    await session.event("committed")
    found = await session.events()
    kinds = [event["kind"] for event in found]
    assert kinds == ["planned", "started", "ready", "applied", "committed"]

    id_ = (await session.tab.data("get_state"))["sessionId"]
    shell = await asyncio.to_thread(pibus.run, "diagnostics", "--session", id_, "--json")
    assert json.loads(shell.stdout)["events"] == found
    assert "committed" in (await session.command("/pi-press-diagnostics --last 1"))["message"]
    other = await session.command("/pi-press-diagnostics --session other")
    assert other["message"] == "No compaction events."
    assert (await session.command("/pi-press-diagnostics --last 101"))["level"] == "error"
    offered = (await session.tab.data("get_commands"))["commands"]
    assert "pi-press-diagnostics" in [command["name"] for command in offered]
    assert b"mark" not in Diagnostics(pibus.home).path.read_bytes()
    assert "pibus_compaction_wait_seconds_count" in pibus.http.get("/metrics").text


@pytest.mark.parametrize("text", ["--last", "--last 0", "--last x", "--session --json", "all"])
def test_bad_arguments_are_refused(text):
    with pytest.raises(Refusal, match="--last"):
        parse_arguments(text, "s")


async def test_the_database_keeps_to_its_age_and_size(tmp_path):
    diagnostics = Diagnostics(tmp_path)
    await diagnostics.record(events(1, days_ago=31, session="old"), Config())
    assert not (await diagnostics.find(EventQuery("old"))).events

    many = events(12_000)
    await diagnostics.record(many, Config(diagnostics_max_database_mib=1))
    assert 2**19 < diagnostics.path.stat().st_size <= 2**20
    assert (await Diagnostics(tmp_path).find(EventQuery())).events == many[-20:]


@pytest.mark.parametrize(("count", "zeroed"), [(10, 100), (80, 100), (80, 1000)])
async def test_damage_costs_only_the_damaged_events(tmp_path, count, zeroed):
    diagnostics, some, later = Diagnostics(tmp_path), events(count), events(1, days_ago=-1)
    await diagnostics.record(some, Config())
    zero_tail(diagnostics.path, zeroed)
    await diagnostics.record(later, Config())
    found = (await diagnostics.find(EventQuery(last=100))).events
    assert found[-1:] == later
    assert sum(event in found for event in some) >= count - 1 - zeroed // 80


async def test_memory_writes_no_file(tmp_path):
    diagnostics, some = Diagnostics(tmp_path), events(3)
    await diagnostics.record(some, Config(diagnostics_persistence="memory"))
    assert (await diagnostics.find(EventQuery("s", 2))).events == some[1:]
    assert not list(tmp_path.iterdir())


async def test_a_damaged_database_loses_no_new_event(tmp_path):
    diagnostics, some = Diagnostics(tmp_path), events(2)
    diagnostics.path.write_text("not a database" * 100)
    await diagnostics.record(some[:1], Config())
    await diagnostics.record(some[1:], Config())
    assert {e.id for e in (await diagnostics.find(EventQuery())).events} == {e.id for e in some}
    assert (await Diagnostics(tmp_path).find(EventQuery())).events == some[1:]
