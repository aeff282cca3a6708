"""A terminal's pi on the bus: followed, steered, and handed over."""

import asyncio
import json
import os
import signal
from pathlib import Path

from tests.compactor.marked import Marked, configure
from tests.support.extension import install_extension
from tests.support.model import PLAIN_MODEL, PROVIDER, Gate, Turn
from tests.support.runs import HALF, IMAGE, WHOLE, half_an_answer
from tests.support.waiting import until

FOLLOW_UP, DEQUEUE = "\x1b\r", "\x1b[1;3A"


def is_one_conversation(file):
    entries = [json.loads(line) for line in Path(file).read_text().split("\n")[1:-1]]
    return [entry["parentId"] for entry in entries] == [None] + [e["id"] for e in entries[:-1]]


def host(tab):
    return tab.screen.latest.get(("value", "host"))


async def answered(tab, text):
    await tab.until(lambda: f"Echo: {text}" in tab.screen.texts("assistant"))
    await tab.until(lambda: not tab.screen.running)


async def test_a_terminals_run_is_followed_and_steered(pibus, model, open_terminal, open_tab):
    terminal, gate = await open_terminal(), Gate(at=5)
    tab = await open_tab(pibus, file=terminal.file)
    terminal.type(first := model.script(Turn(words=10, gate=gate)))
    await tab.until(lambda: tab.screen.partial_text == HALF)
    (agent,) = [a for a in pibus.http.get("/api/agents").json()["agents"] if a["file"] == tab.file]
    assert (agent["host"], agent["activity"], host(tab)) == ("terminal", "working", "terminal")

    terminal.type("typed there", FOLLOW_UP)
    await tab.until(lambda: tab.screen.waiting == [("typed there", "queued")])
    await tab.data("edit_message", messageId=tab.screen.inbox[0]["messageId"], message="reworded")
    await tab.data("steer", message="from the phone", images=[IMAGE])
    await terminal.shows("from the phone")
    await tab.data("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    await tab.data("set_session_name", name="Named afar")
    gate.release()
    await answered(tab, "reworded")
    await terminal.shows("Echo: reworded")
    await terminal.shows("Named afar")
    assert tab.streamed_text.startswith(WHOLE)
    assert [text[:14] for text in tab.screen.texts("user")] == [
        first[:14],
        "from the phone",
        "reworded",
    ]
    assert (model.requests[-1].body["model"], tab.screen.inbox) == (PLAIN_MODEL, [])
    await until(lambda: tab.file in pibus.http.get("/api/attention").text)

    assert (await tab.data("bash", command="echo $((6 * 7))th"))["output"] == "42th\n"
    await terminal.shows("42th")
    terminal.type("!echo $((7 * 7))th")
    await tab.until(lambda: len(tab.screen.messages("bashExecution")) == 2)
    assert tab.of_type("bash_execution_update")[-1]["delta"] == "49th\n"

    await half_an_answer(tab, model)
    await tab.data("follow_up", message="taken back")
    terminal.press(DEQUEUE)
    await tab.until(lambda: not tab.screen.inbox)
    await tab.data("stop")
    assert tab.screen.messages("assistant")[-1]["stopReason"] == "aborted"
    refused = pibus.http.delete("/api/session", params={"file": tab.file}).json()
    assert refused["cause"] == "in_terminal"
    assert is_one_conversation(tab.file)


async def test_the_first_answer_to_a_question_closes_it_in_both(
    pibus, project, model, open_terminal, open_tab
):
    install_extension(pibus, project)
    terminal = await open_terminal()
    tab = await open_tab(pibus, file=terminal.file)
    await tab.send("prompt", message="/ask")
    (dialog,) = await tab.until(lambda: tab.screen.dialogs)
    await terminal.shows("Which colour?")
    await tab.send("extension_ui_response", id=dialog, value="blue")
    await terminal.shows("Chose blue")

    await tab.data("set_approval", enabled=True)
    terminal.type(model.script(Turn(tools=[("bash", {"command": "touch allowed"})])))
    await tab.until(lambda: tab.screen.dialogs)
    await terminal.shows("Allow bash?")
    terminal.press("\r")
    await tab.until(lambda: not tab.screen.dialogs and not tab.screen.running)
    assert (project / "allowed").exists()

    terminal.type("/reload")
    await terminal.shows("Reloaded")
    await tab.data("prompt", message="/show reloaded")
    assert tab.screen.process["setStatus", "demo"]["statusText"] == "reloaded"
    terminal.type("/pi-press-diagnostics --json")
    await terminal.shows('"events"')

    terminal.type("/new")
    (switched,) = await tab.until(lambda: tab.of_type("session_switched"))
    there = await open_tab(pibus, file=switched["file"])
    await there.until(lambda: host(there) == "terminal")
    await there.run("in the new one")
    await terminal.shows("Echo: in the new one")
    assert (host(tab), tab.screen.interruption) == ("pibus", None)


async def test_a_session_goes_from_pibus_to_terminals_and_back(
    pibus, project, model, open_terminal, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    first = await open_terminal("--session", tab.file, linked=False)
    await first.shows("running in pibus")
    first.type("held back")
    await first.shows("Waiting: held back")
    gate.release()
    await answered(tab, "held back")
    assert WHOLE in str(model.requests[-1].messages)
    assert first.session() == tab.file

    second = await open_terminal("--session", tab.file)
    await first.shows("open in another terminal")
    second.type("in the second")
    await answered(tab, "in the second")
    first.type("in the first again")
    await answered(tab, "in the first again")
    await asyncio.to_thread(second.hang_up)

    await half_an_answer(tab, model)
    await tab.data("follow_up", message="and then")
    await asyncio.to_thread(first.hang_up)
    assert (await tab.until(lambda: tab.screen.interruption))["reason"] == "terminal"
    await tab.data("resume")
    await answered(tab, "and then")
    told = model.requests[-1].user_texts
    assert told[1:4] == ["held back", "in the second", "in the first again"]
    assert (HALF in told[5], len(told), host(tab)) == (True, 8, "pibus")
    assert is_one_conversation(tab.file)


async def test_a_terminal_does_not_wait_for_pibus_and_is_picked_up_in_mid_answer(
    pibus, model, open_terminal, open_tab
):
    gates = [Gate(at=5), Gate(at=8), Gate(at=10)]
    frozen = pibus.kill("runner", signal.SIGSTOP)
    terminal = await open_terminal(model.script(Turn(words=10, gate=gates)), linked=False)
    await terminal.shows(HALF.strip())
    await asyncio.to_thread(pibus.kill, "runner")
    await asyncio.to_thread(pibus.wait_ready)
    assert pibus.pid("runner") != frozen
    tab = await open_tab(pibus, file=await until(terminal.session))
    await tab.until(lambda: tab.screen.partial_text == HALF)

    await tab.data("follow_up", message="and then")
    pibus.kill("runner", signal.SIGSTOP)
    gates[0].release()
    await terminal.shows("w7")
    await asyncio.to_thread(pibus.kill, "runner")
    await tab.until(lambda: "w7" in tab.screen.partial_text)
    for gate in gates:
        gate.release()
    await answered(tab, "and then")
    assert (tab.streamed_text, tab.screen.inbox) == (WHOLE + "Echo: and then", [])
    assert not tab.of_type("pi_exit")


async def test_a_terminals_session_is_summarized_in_the_background_and_moves_are_followed(
    pibus, project, model, open_terminal, open_tab
):
    session = Marked(model, project)
    configure(pibus, project)
    terminal = await open_terminal()
    tab = session.tab = await open_tab(pibus, file=terminal.file)
    await session.make_ready()
    await terminal.shows("summary ready")
    terminal.type(session.prompt(*session.steps(6)))
    await tab.until(lambda: len(tab.of_type("agent_settled")) == 2)
    assert session.last_request_is_summarized()
    assert not tab.of_type("compaction_start")
    session.assert_nothing_lost()
    tail = await asyncio.to_thread(pibus.run, "tail", tab.file, "--since", "all", "--no-follow")
    assert "mark" in tail.stdout

    terminal.type("/tree")
    await terminal.shows("Session Tree")
    terminal.press("\x1b[A" * 2 + "\r")
    await terminal.shows("Summarize branch?")
    terminal.press("\r")
    await tab.until(lambda: tab.screen.entries[-1].get("customType") == "pibus-branch")

    terminal.type("/fork")
    await terminal.shows("Fork from Message")
    terminal.press("\r")
    (switched,) = await tab.until(lambda: tab.of_type("session_switched"))
    await until(lambda: terminal.session() == switched["file"])


async def test_a_message_for_a_terminal_that_is_closing_can_be_repeated(
    pibus, project, model, open_terminal, open_tab
):
    lingering = """
    import { readFile } from "node:fs/promises";
    export default (pi) => pi.on("session_shutdown", async () => void (await readFile("gone")));
    """
    install_extension(pibus, project, source=lingering)
    os.mkfifo(gone := project / "gone")
    terminal = await open_terminal()
    tab = await open_tab(pibus, file=terminal.file)
    await tab.run("first")
    terminal.type("/quit")
    with await asyncio.to_thread(gone.open, "w"):
        gone.unlink()
        gone.touch()
        late = await tab.ask("prompt", message="second", idempotencyKey="late")
    assert (late["success"], late["code"]) == (False, "unavailable")
    await asyncio.to_thread(terminal.process.wait)
    await tab.until(lambda: host(tab) == "pibus")
    await tab.run("second", idempotencyKey="late")
    assert model.requests[-1].user_texts == ["first", "second"]
