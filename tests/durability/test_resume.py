"""A tab that was away ends with what a tab that stayed has."""

import asyncio
import random

import pytest

from tests.support.extension import install_extension
from tests.support.model import Gate, Turn
from tests.support.waiting import until


async def test_dropping_the_link_again_and_again_loses_and_doubles_nothing(
    pibus, project, model, open_tab
):
    stayed = await open_tab(pibus, cwd=project)
    flaky = await open_tab(pibus, file=stayed.file, lines=False)
    end = Gate(at=3000)
    await stayed.data("prompt", message=model.script(Turn(words=3000, rate=1500, gate=end)))
    for words in sorted(random.Random(1).sample(range(3000), 20)):
        await flaky.until(lambda words=words: f"w{words} " in flaky.screen.partial_text)
        await flaky.connect()

    await flaky.until(lambda: flaky.screen.partial_text.endswith("w2999 "))
    assert flaky.streamed_text == model.requests[0].sent
    end.release()
    await stayed.until(lambda: not stayed.screen.running)
    await flaky.until(lambda: flaky.screen == stayed.screen)


async def test_staying_away_until_the_end_gives_the_whole_run_folded(
    pibus, project, model, open_tab
):
    stayed = await open_tab(pibus, cwd=project)
    away = await open_tab(pibus, file=stayed.file)
    gate, tool = Gate(at=10), ("bash", {"command": "seq 100"})
    turns = Turn(words=2000, gate=gate, tools=[tool]), Turn(words=2000)
    await stayed.data("prompt", message=model.script(*turns))
    await away.until(lambda: away.screen.partial_text)
    await away.drop()
    gate.release()
    await stayed.until(lambda: not stayed.screen.running)

    await away.connect()
    await stayed.agrees_with(away)
    assert away.of_type("backfill_start")[-1]["count"] < 15
    assert away.of_type("backfill_end")[-1]["state"] == "idle"


async def test_history_read_at_any_moment_joins_the_stream(pibus, project, model, open_tab):
    stayed = await open_tab(pibus, cwd=project)
    turns = [Turn(think="Hm.", words=20, tools=[("bash", {"command": "echo hi"})])] * 25
    await stayed.data("prompt", message=model.script(*turns))
    await stayed.until(lambda: stayed.screen.running)
    tabs = []
    while stayed.screen.running:
        tabs.append(await open_tab(pibus, file=stayed.file))

    for tab in tabs:
        await tab.until(lambda tab=tab: tab.screen == stayed.screen)
        assert [start["reset"] for start in tab.of_type("backfill_start")] == [False]


async def test_a_client_without_cursors_gets_what_it_missed_and_the_unfinished_run(
    pibus, project, model, open_tab
):
    first = await open_tab(pibus, cwd=project)
    await first.run("seen")
    gate = Gate(at=5)
    await first.data("prompt", message=model.script(Turn(words=10, gate=gate)))
    await first.data("follow_up", message="next")
    await first.until(lambda: first.screen.partial_text.endswith("w4 "))

    second = await open_tab(pibus, file=first.file, history=False, lines=False)
    assert second.of_type("backfill_end")[0]["streaming"]
    assert second.screen.texts("user") == first.screen.texts("user")[1:]
    assert second.streamed_text == "w0 w1 w2 w3 w4 "
    assert second.screen.waiting == [("next", "queued")]

    await asyncio.gather(first.drop(), second.drop())

    def agent():
        return next(
            a for a in pibus.http.get("/api/agents").json()["agents"] if a["file"] == first.file
        )

    await until(lambda: not agent()["hasClients"])
    gate.release()
    await until(lambda: not agent()["busy"])
    back = await open_tab(pibus, file=first.file, history=False)
    assert back.streamed_text == model.requests[1].sent + "Echo: next"
    assert not back.screen.running


@pytest.mark.parametrize("cursor", ["nonsense", "feedbeef.3.", ".0.no-such-entry", ".-1.", "a.b.c"])
async def test_a_cursor_that_cannot_be_served_resets(pibus, project, open_tab, cursor):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("hello")
    entries, tab.cursor = tab.screen.entries, cursor
    await tab.connect()
    assert tab.of_type("backfill_start")[-1]["reset"]
    assert tab.screen.entries == entries


async def test_any_text_stays_whole(pibus, project, model, open_tab):
    text = '汉字🙂\u2028\u2029\u0085\\ud83d"\r\n\0' * 3_000
    tab = await open_tab(pibus, cwd=project, lines=False)
    gate = Gate(at=10**9)
    await tab.data(
        "prompt", message=text + model.script(Turn(say=text.replace("\r\n", "x"), gate=gate))
    )
    await until(gate.reached)
    await tab.until(lambda: len(tab.screen.partial_text) == len(model.requests[0].sent))
    late = await open_tab(pibus, file=tab.file)
    assert late.screen.partial_text == tab.screen.partial_text == model.requests[0].sent
    await late.data("stop")
    assert late.screen.texts("user")[0].startswith(text)


async def test_half_an_emoji_stops_nothing(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("half \ud83d " + model.script(Turn(say="cut \ud83d here")))
    late = await open_tab(pibus, file=tab.file)
    assert late.screen.texts("assistant") == tab.screen.texts("assistant") == ["cut \ufffd here"]


async def test_a_command_of_64_mb_and_an_event_of_5_mb_cross_the_bus(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=install_extension(pibus, project))
    await tab.run("hello")
    away = await open_tab(pibus, file=tab.file)
    await away.drop()
    await tab.run(model.script(Turn(tools=[("blob", {"bytes": 5 * 2**20})])))
    await away.connect()
    await tab.agrees_with(away)
    assert len(away.screen.messages("toolResult")[0]["details"]["blob"].encode()) == 5 * 2**20

    # An extension's command takes the text without adding it to the session.
    await tab.data("prompt", message="/elsewhere " + "x" * 64 * 2**20)
    (prompt,) = await away.until(lambda: away.of_type("remote_user_prompt"))
    assert len(prompt["message"]) == len("/elsewhere ") + 64 * 2**20


async def test_a_stalled_client_slows_nobody_and_holds_no_memory(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=install_extension(pibus, project))
    stalled = await open_tab(pibus, file=tab.file)
    stalled.socket.transport.pause_reading()
    await tab.run(model.script(*[Turn(tools=[("blob", {"bytes": 2**19})])] * 20))

    stalled.socket.transport.resume_reading()
    await stalled.until(lambda: stalled.closed or stalled.screen == tab.screen)
    await stalled.connect()
    await tab.agrees_with(stalled)
    # What did not fit was not kept for it: each result came once, not in all of pi's five events.
    assert len(stalled.of_type("tool_execution_end")) < len(tab.of_type("tool_execution_end")) / 2


async def test_a_client_that_answers_no_ping_is_dropped(start_pibus, open_tab):
    pibus = start_pibus(env={"PIBUS_HEARTBEAT_MS": 2000})
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.data("bash", command="true")

    def has_clients():
        return pibus.http.get("/api/agents").json()["agents"][0]["hasClients"]

    await until(has_clients)
    tab.socket.transport.pause_reading()
    await until(lambda: not has_clients())


async def test_a_key_holds_when_the_socket_is_in_another_session(pibus, project, model, open_tab):
    first = await open_tab(pibus, cwd=project)
    await first.run("once", idempotencyKey="first")
    again = await open_tab(pibus, cwd=project)
    await again.data("prompt", message="once", idempotencyKey="first")
    await again.until(lambda: again.file == first.file)
    assert len(model.requests) == 1

    clones = [await first.data("clone", idempotencyKey=str(project)) for _ in range(2)]
    assert clones[0] == clones[1]
