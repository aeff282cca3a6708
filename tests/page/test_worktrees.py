"""Two tasks in two worktrees, from prompt to merged."""

import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.test_terminal import Panel
from tests.page.user import DESKTOP, PHONE
from tests.support.model import Gate, Turn
from tests.support.shell import terminals_in
from tests.workspace.helpers import git, repository


def open_changes(user, branch, changes):
    user.page.get_by_title(f"Branch {branch}, {changes} changed").click()


def create(user, name):
    user.page.get_by_label("Name", exact=True).fill(name)
    user.button("Create").click()
    expect(user.page.get_by_title(f"Branch {name},")).to_be_visible()
    expect(user.page.get_by_role("dialog")).to_have_count(0)


def commit(user, message):
    user.page.get_by_label("Commit message").fill(message)
    user.button("Commit 1 file").click()
    expect(user.page.get_by_text("Committed", exact=True)).to_be_visible()


@pytest.mark.parametrize(
    "device", [DESKTOP, PHONE | {"color_scheme": "dark"}], ids=["desktop", "phone"]
)
def test_two_tasks_go_from_prompt_to_merged(pibus, project, model, visit, device):
    repository(project, {"a.txt": "start\n"})
    for setting in (("user.name", "T"), ("user.email", "t@example.com"), ("commit.gpgSign", "no")):
        git(project, "config", *setting)
    trees = Path(f"{project}.worktrees")

    def task(command, gate=()):
        return model.script(
            Turn(tools=[("bash", {"command": command})]), Turn(say="All done", gate=gate)
        )

    one = visit(pibus, **device).start(project)
    one.composer.fill(task("echo one > a.txt", gate := Gate(at=1)))
    one.button("In a new worktree…").click()
    create(one, "one")
    one.composer.press("Control+Enter")
    one.until(gate.reached)

    two = visit(pibus, **device).start(trees / "one")
    expect(two.page.get_by_text("Another agent is working in this folder")).to_be_visible()
    two.button("Use a new worktree").click()
    create(two, "two")
    two.send(task("echo two > a.txt; echo scratch > notes"), "Control+Enter")
    gate.release()
    for user in (one, two):
        user.sees("All done")
        user.expect_status("ready")
    assert (project / "a.txt").read_text() == "start\n"

    beside = visit(pibus).open(one.file) if device is DESKTOP else one
    expect(beside.page.get_by_title("Branch one, 1 changed")).to_be_visible()
    open_changes(one, "one", 1)
    one.button("Commit…").click()
    one.button("Trust and go on").click()
    one.button("Draft it").click()
    expect(one.page.get_by_label("Commit message")).not_to_have_value("")
    assert "-start\n+one" in model.requests[-1].user_texts[0]
    commit(one, "Say one")
    expect(beside.page.get_by_title("Branch one, 0 changed")).to_be_visible()
    one.button("Merge into main").click()
    expect(one.page.get_by_text("Merged into main")).to_be_visible()
    one.button("Remove the worktree…").click()
    expect(one.page.get_by_text("All of its work is merged")).to_be_visible()
    one.button("Remove").click()
    one.until(lambda: not (trees / "one").exists())
    expect(beside.page.get_by_text("The project's folder is gone")).to_be_visible()
    one.page.reload()
    one.sees("All done")
    expect(one.page.get_by_text("The project's folder is gone")).to_be_visible()

    open_changes(two, "two", 2)
    two.button("Commit…").click()
    two.page.get_by_role("checkbox", name="notes").uncheck()
    commit(two, "Say two")
    two.button("Remove the worktree…").click()
    expect(two.page.get_by_role("dialog").get_by_role("listitem")).to_have_text(
        ["notes", "Say two"]
    )
    two.button("Cancel").click()
    (trees / "two/notes").unlink()
    two.button("Merge into main").click()
    expect(two.button("Have the agent resolve them")).to_be_visible()
    two.button("Have the agent resolve them").click()
    two.sees("Echo: Merge the branch")
    assert model.requests[-1].user_texts[-1].endswith("\n- a.txt")
    two.expect_status("ready")
    two.send(task("git merge main; echo both > a.txt; git commit -am Resolve"), "Control+Enter")
    expect(two.answers.last).to_have_text("All done")
    two.expect_status("ready")
    open_changes(two, "two", 0)
    two.button("Merge into main").click()
    expect(two.page.get_by_text("Merged into main")).to_be_visible()

    assert (project / "a.txt").read_text() == "both\n"
    log = subprocess.check_output(["git", "log", "--format=%s"], cwd=project, text=True)
    assert sorted(log.splitlines()) == ["Resolve", "Say one", "Say two", "Start"]
    if device is DESKTOP:
        section = two.sidebar.locator("section").filter(has_text=project.name)
        expect(section.locator(".session-link .tag")).to_have_text(["two", "one"])
        two.sidebar.get_by_role("link", name="Inbox").click()
        expect(two.page.get_by_role("main")).to_contain_text(f"{project.name} · two · ")


def test_a_fork_into_a_worktree_brings_the_conversation_and_the_changes(user, project, model):
    repository(project, {"a.txt": "start\n"})
    user.chat("First")
    user.chat("Second")
    (project / "a.txt").write_text("edited\n")
    user.page.reload()
    user.prompts.last.hover()
    user.button("Fork into a new worktree…").last.click()
    create(user, "fork")
    expect(user.composer).to_have_value("Second")
    user.chat("Instead")
    assert model.requests[-1].user_texts == ["First", "Instead"]
    assert Path(f"{project}.worktrees/fork/a.txt").read_text() == "edited\n"


def test_removing_a_worktree_names_what_runs_in_its_terminals(visit, pibus, project):
    repository(project, {"a.txt": "start\n"})
    git(project, "worktree", "add", tree := f"{project}.worktrees/own")
    user = visit(pibus).start(tree)
    user.choose("Session menu", "Terminal")
    Panel(user).run("echo ready$((1+1)); cat", "ready2")
    user.until(lambda: terminals_in(pibus, tree)[0]["program"] == "cat")
    open_changes(user, "own", 0)
    user.button("Remove the worktree…").click()
    dialog = user.page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_have_text(["cat"])
    expect(dialog).not_to_contain_text("All of its work")
    dialog.get_by_label("Remove it all the same").check()
    Path(tree, "a.txt").write_text("saved meanwhile\n")
    user.button("Remove").click()
    expect(dialog).to_contain_text("The worktree has changed")
    expect(dialog.get_by_role("listitem")).to_have_text(["a.txt", "cat"])
    assert Path(tree, "a.txt").exists()
    pibus.http.delete("/api/terminals", params={"id": terminals_in(pibus, tree)[0]["id"]})
