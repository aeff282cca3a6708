"""What extensions do to a session: dialogs, status lines, entries, and moving pi."""

import pytest

from tests.support.extension import install_extension
from tests.support.model import Turn


@pytest.fixture
async def tab(pibus, project, open_tab):
    return await open_tab(pibus, cwd=install_extension(pibus, project))


async def test_a_dialog_outlasts_its_tab_and_is_answered_once(pibus, tab, open_tab):
    await tab.send("prompt", message="/ask")
    (dialog,) = await tab.until(lambda: tab.screen.dialogs)
    await tab.drop()
    first, second = [await open_tab(pibus, file=tab.file) for _ in range(2)]
    assert list(first.screen.dialogs) == list(second.screen.dialogs) == [dialog]

    await second.send("extension_ui_response", id=dialog, value="blue")
    await first.until(lambda: not first.screen.dialogs)
    await first.send("extension_ui_response", id=dialog, value="red")
    await first.until(lambda: first.screen.notices and not first.screen.inbox)
    assert [notice["message"] for notice in first.screen.notices] == ["Chose blue"]


async def test_a_dialog_closes_when_it_times_out_or_the_user_stops(tab):
    await tab.data("prompt", message="/ask 50")
    await tab.until(lambda: tab.of_type("dialogs_update"))
    assert tab.screen.dialogs == {}

    asked = await tab.send("prompt", message="/ask")
    await tab.until(lambda: tab.screen.dialogs)
    await tab.data("stop")
    assert (await tab.response(asked))["success"]
    assert tab.screen.dialogs == {}


async def test_a_later_tab_has_status_lines_widgets_and_extensions_entries(pibus, tab, open_tab):
    await tab.run("hello")
    await tab.data("prompt", message="/show busy")
    await tab.data("prompt", message="/note remember")
    late = await open_tab(pibus, file=tab.file)

    await tab.agrees_with(late)
    assert late.screen.process["setWidget", "demo"]["widgetLines"] == ["busy"]
    assert [entry["type"] for entry in late.screen.entries[-2:]] == ["custom", "custom_message"]


async def test_a_session_that_an_extension_opens_gets_its_own_log(pibus, tab, open_tab):
    await tab.run("here")
    await tab.data("prompt", message="/elsewhere")
    (switched,) = await tab.until(lambda: tab.of_type("session_switched"))
    there = await open_tab(pibus, file=switched["file"])
    await there.run("there")
    await tab.run("here again")

    assert there.screen.texts("user") == ["there"]
    assert tab.screen.texts("user") == ["here", "here again"]
    assert tab.screen.inbox == []


async def test_a_projects_extension_does_not_run_until_it_is_trusted(pibus, project, open_tab):
    tab = await open_tab(pibus, cwd=install_extension(pibus, project, trusted=False))
    await tab.run("/show ran")
    assert tab.screen.texts("assistant") == ["Echo: /show ran"]
    assert "show" not in [c["name"] for c in (await tab.data("get_commands"))["commands"]]


async def test_approval_asks_before_a_command_and_outlives_the_agent(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    await tab.data("set_approval", enabled=True)
    await tab.run("hello")
    pibus.http.post("/api/agents/stop", json={"file": tab.file}).raise_for_status()

    calls = [Turn(tools=[("bash", {"command": f"touch {name}"})]) for name in ("no", "yes")]
    await tab.data("prompt", message=model.script(*calls))
    for name in ("no", "yes"):
        await tab.until(lambda name=name: f"touch {name}" in str(tab.screen.dialogs))
        (dialog,) = tab.screen.dialogs
        await tab.send("extension_ui_response", id=dialog, confirmed=name == "yes")
    await tab.until(lambda: not tab.screen.running)
    assert [path.name for path in project.iterdir()] == ["yes"]
    assert tab.screen.latest["value", "approval"] is True


@pytest.mark.parametrize("prompt", [0, 1])
async def test_a_fork_from_before_approval_was_chosen_still_asks(
    pibus, project, model, open_tab, prompt
):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("one")
    await tab.run("two")
    await tab.data("set_approval", enabled=True)
    entry = (await tab.data("get_fork_messages"))["messages"][prompt]["entryId"]
    file = (await tab.data("fork", entryId=entry))["sessionFile"]
    pibus.http.post("/api/agents/stop", json={"file": file}).raise_for_status()
    await tab.data("prompt", message=model.script(Turn(tools=[("bash", {"command": "touch x"})])))
    await tab.until(lambda: tab.screen.dialogs)
    assert not (project / "x").exists()
    await tab.data("stop")


async def test_an_extension_that_confirms_moves_asks_the_user_and_blocks_no_start(
    pibus, project, open_tab
):
    (project / "guarded").touch()
    await open_tab(pibus, cwd=install_extension(pibus, project))  # the spare is on this one's path
    tab = await open_tab(pibus, cwd=project)
    await tab.run("hello")

    cloned = await tab.send("clone")
    (dialog,) = await tab.until(lambda: tab.screen.dialogs)
    await tab.send("extension_ui_response", id=dialog, confirmed=True)
    file = (await tab.response(cloned))["data"]["sessionFile"]
    await tab.run("again")
    assert (tab.file, tab.screen.texts("user")) == (file, ["hello", "again"])
