import asyncio
import signal

from tests.support.model import Gate, Turn
from tests.support.waiting import until
from tests.workspace.test_undo import bash, entries, look, read


async def test_a_terminals_turn_is_undone_and_needs_no_runner(
    pibus, project, model, open_terminal, open_tab
):
    terminal, gate = await open_terminal(), Gate()
    tab = await open_tab(pibus, file=terminal.file)
    touch = [[("bash", {"command": f"touch {name}"})] for name in "ab"]
    terminal.type(
        model.script(Turn(tools=touch[0]), Turn(tools=touch[1], gate=gate), Turn(say="Ok"))
    )
    await until(gate.reached)
    await asyncio.to_thread(pibus.kill, "runner")
    await asyncio.to_thread(pibus.wait_ready)
    await until(terminal.session)
    gate.release()
    await tab.until(lambda: "Ok" in tab.screen.texts("assistant") and not tab.screen.running)
    steps = look(pibus, tab, project, "steps")["steps"]
    assert [path for step in steps for path in step["paths"]] == ["a", "b"]
    await tab.data("restore_files", entryId=(await entries(tab, "user"))[0])
    assert read(project) == {}
    await terminal.shows("put these files back")

    pibus.kill("runner", signal.SIGSTOP)
    try:
        terminal.type(bash(model, "touch c"))
        await terminal.shows("Done")
    finally:
        pibus.kill("runner", signal.SIGCONT)
    assert read(project) == {"c": ""}
