"""Extensions, settings, tools and disks that misbehave under real pi."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from pibus.supervise.leftovers import alive
from tests.indexer.files import Session
from tests.support.extension import install_extension
from tests.support.model import PROVIDER, Turn
from tests.support.runs import HALF, WHOLE, half_an_answer

NOISY = """
import { execSync } from "node:child_process";
export default function (pi) {
  const bell = () => void execSync("printf '\\\\a'", { stdio: "inherit" });
  pi.on("agent_settled", bell);
  pi.on("session_start", async (_, ctx) => {
    bell();
    ctx.ui.notify("The server is down.", "error");
    await ctx.ui.confirm("Ready?", "");
  });
}
"""
HANGING = """
import { spawn } from "node:child_process";
export default (pi) => pi.on("session_start", () => new Promise(() => spawn("sleep", ["600"])));
"""


def notices(tab):
    return " ".join(notice["message"] for notice in tab.screen.notices)


async def test_what_goes_wrong_at_the_start_is_told_and_stays_told(pibus, project, open_tab):
    install_extension(pibus, project, source=NOISY)
    (project / ".pi/settings.json").write_text('{"quietStartup": true,}')
    saved = Session(pibus.sessions, project).chat("earlier", "words")
    saved.add("model_change", provider=PROVIDER, modelId="removed")
    tab = await open_tab(pibus, file=saved.save().file)
    await tab.run("hello")

    assert tab.screen.texts("assistant")[-1] == "Echo: hello"
    for told in ("The server is down.", '"Ready?"', "settings.json", f"{PROVIDER}/removed"):
        assert told in notices(tab)


async def test_a_start_that_hangs_is_shown_named_and_stopped(pibus, project, open_tab):
    def left():
        runner = psutil.Process(pibus.pid("runner"))
        return [p for p in runner.children(recursive=True) if alive(p) and p.cwd() == str(project)]

    tab = await open_tab(pibus, cwd=install_extension(pibus, project, source=HANGING))
    sent = await tab.send("prompt", message="hello")
    await tab.until(lambda: "demo.js" in notices(tab))
    assert tab.screen.latest["value", "starting"] is True
    processes = left()
    assert len(processes) == 2

    await tab.data("stop")
    assert "stopped while it was starting" in (await tab.response(sent))["error"]
    await tab.until(lambda: tab.screen.latest["value", "starting"] is False)
    assert not any(map(alive, processes))
    assert left() == []


async def test_a_chatty_tool_costs_what_it_prints(pibus, project, model, open_tab):
    command = "seq -f %064g 1000; for n in $(seq 40); do printf '%064d\\n' $n; sleep 0.05; done"
    tab = await open_tab(pibus, cwd=project)
    await tab.run(model.script(Turn(tools=[("bash", {"command": command})])))
    progress = tab.of_type("tool_execution_update") + tab.of_type("tool_output")
    assert len(json.dumps(progress)) < 4 * 65 * 1040
    assert f"{20:064}\n{21:064}\n" in "".join(r["delta"] for r in tab.of_type("tool_output"))


async def test_a_follow_up_sees_a_shell_commands_output_and_no_editor_opens(
    pibus, project, model, open_tab
):
    subprocess.run(["git", "init", "-q", project], check=True)  # noqa: ASYNC221
    os.mkfifo(project / "go")
    commit = "git -c user.name=A -c user.email=a@b commit --allow-empty"
    tab = await open_tab(pibus, cwd=project)
    await tab.send("bash", command=f"cat go; {commit}")
    await tab.data("prompt", message="and now?", streamingBehavior="followUp")
    assert pibus.http.get("/api/agents").json()["agents"][-1]["activity"] == "working"

    await asyncio.to_thread((project / "go").write_text, "printed")
    await tab.until(lambda: tab.screen.texts("assistant"))
    output, prompt = model.requests[0].user_texts
    assert ("printed" in output, "no editor here" in output, prompt) == (True, True, "and now?")
    assert not (project / ".git/index.lock").exists()


async def test_a_crash_ends_only_its_runs_processes_and_keeps_their_output(
    pibus, project, model, open_tab
):
    def background(name):
        return f"setsid sleep 600 >/dev/null 2>&1 & echo $! > {name}; "

    def process(name):
        return psutil.Process(int((project / name).read_text()))

    tab = await open_tab(pibus, cwd=project)
    await tab.run(model.script(Turn(tools=[("bash", {"command": background("server")})])))
    await tab.data("bash", command=background("panes"))
    call = ("bash", {"command": background("own") + "echo tool $((6 * 7)); sleep 600"})
    await tab.data("prompt", message=model.script(Turn(tools=[call])))
    await tab.send("bash", command="echo shell $((7 * 7)); sleep 600")
    await tab.until(lambda: "tool 42" in str(tab.screen.tools) and "49" in str(tab.screen.shells))
    earlier, own = [process("server"), process("panes")], process("own")
    try:
        pibus.agent_of(tab.file).kill()
        await tab.until(lambda: len(tab.screen.messages("bashExecution")) == 2)
        assert not alive(own)
        await tab.data("resume")
        await tab.until(lambda: len(model.requests) == 4 and not tab.screen.running)
        told = str(model.requests[-1].user_texts)
        assert ("tool 42" in told, "shell 49" in told) == (True, True)
        (marker,) = [e for e in tab.screen.entries if e.get("customType") == "pibus-interrupted"]
        assert marker["details"]["tools"][0]["output"] == "tool 42\n"

        exits = len(tab.of_type("pi_exit"))
        pibus.agent_of(tab.file).kill()
        await tab.until(lambda: len(tab.of_type("pi_exit")) > exits)
        assert all(map(alive, earlier))
    finally:
        for each in filter(alive, earlier):
            each.kill()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
async def test_an_answer_that_cannot_be_saved_is_interrupted_and_the_context_stays_whole(
    pibus, project, model, open_tab
):
    ignoring = 'export default () => void process.on("SIGXFSZ", () => {});'
    tab = await open_tab(pibus, cwd=install_extension(pibus, project, source=ignoring))
    await tab.run("first")
    gate = await half_an_answer(tab, model)
    room = Path(tab.file).stat().st_size + 50  # as on a full disk, a part of the line fits
    pibus.agent_of(tab.file).rlimit(psutil.RLIMIT_FSIZE, (room, room))
    gate.release()
    await tab.until(lambda: tab.screen.interruption)
    assert "could not write the session's file: file too large" in tab.screen.interruption["error"]
    assert tab.screen.partial_text == WHOLE != HALF

    await tab.run("second")
    pibus.http.post("/api/agents/stop", json={"file": tab.file}).raise_for_status()
    await tab.run("third")
    first, _, cut_off, *rest = model.requests[-1].user_texts
    assert (first, WHOLE in cut_off, rest) == ("first", True, ["second", "third"])
    assert (await open_tab(pibus, file=tab.file)).screen.entries == tab.screen.entries
