import pytest
from playwright.sync_api import expect

from tests.page.test_everywhere import serious_faults
from tests.page.user import DESKTOP, PHONE
from tests.support.model import Turn
from tests.workspace.helpers import git, repository, write
from tests.workspace.test_undo import bash, read

CODE = "".join(f"def f{n}(): return {n}\n" for n in range(1, 61))
HOLD_COMMANDS = """() => {
  const { send } = WebSocket.prototype, held = [];
  WebSocket.prototype.send = function (data) { held.push([this, data]); };
  return () => {
    WebSocket.prototype.send = send;
    for (const [socket, data] of held) socket.send(data);
  };
}"""


@pytest.mark.parametrize("device", [DESKTOP, PHONE | {"color_scheme": "dark"}], ids=["pc", "phone"])
def test_a_turn_is_reviewed_commented_on_and_undone(pibus, project, visit, model, device):
    repository(project, {"a.py": CODE, "gone": "g\n"})
    user = visit(pibus, **device).start(project)
    page, panel = user.page, user.page.get_by_role("complementary")
    user.composer.fill(
        bash(model, r"sed -i.old -E 's/return (2|40)$/return -\1/' a.py; rm gone *.old")
    )
    user.button("Send").click()
    user.button("2 files +2 −3").click()
    expect(panel.locator(".added .hljs-keyword").first).to_have_text("def")
    user.button("31 unchanged lines").click()
    expect(panel).to_contain_text("def f6()")
    user.button("Comment on line 1").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(panel.get_by_role("textbox", name="Comment on a.py:2")).to_be_focused()
    page.keyboard.type("Why negative?")
    assert serious_faults(user) == []
    page.reload()
    user.button("a.py").click()
    user.button("Side by side").click()
    expect(panel.locator(".diff-lines:has(.removed):has(.added)")).to_have_count(2)
    user.button("Revert hunk 2 of a.py").click()
    user.until(lambda: read(project)["a.py"] == CODE.replace("return 2\n", "return -2\n"))
    user.button("Send to the agent").click()
    user.sees("Echo: My comments")
    assert "a.py:2\n> def f2(): return -2\nWhy negative?" in model.requests[-1].user_texts[-1]
    user.expect_status("ready")

    write(project, {"gone": "mine\n"})
    edited = read(project)
    sending = page.evaluate_handle(HOLD_COMMANDS)
    user.conversation.get_by_role("button", name="Undo").first.click()
    expect(page.get_by_role("dialog").locator(".spin")).to_be_visible()
    sending.evaluate("(goOn) => goOn()")
    page.get_by_label("Also take back everything after it").check()
    expect(page.get_by_role("dialog")).to_contain_text("1 file has been changed since")
    assert (serious_faults(user), read(project)) == ([], edited)
    user.button("Overwrite and restore").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert read(project) == {"a.py": CODE, "gone": "g\n"}
    expect(user.button("Redo")).to_be_visible()
    user.button("Redo").click()
    user.button("Restore the files").click()
    user.until(lambda: read(project) == edited)
    expect(page.locator(".restore-note button")).to_have_text(["Undo", "Redo", "Undo"])


def test_editing_a_prompt_and_forking_offer_to_bring_the_files(user, project, model):
    user.chat("First")
    user.send(bash(model, "touch old"))
    expect(user.button("Undo")).to_be_visible()
    user.expect_status("ready")
    user.button("Edit from here").last.click()
    expect(user.composer).not_to_have_value("")
    user.send(bash(model, "touch new"))
    user.button("Restore the files").click()
    expect(user.button("new")).to_be_visible()
    assert read(project) == {"new": ""}
    user.expect_status("ready")
    parent = user.file
    user.button("Fork").last.click()
    user.button("Restore the files").click()
    user.until(lambda: user.file != parent)
    assert read(project) == {}


def test_paths_open_at_their_place_and_a_file_is_edited(user, project, model):
    long = "".join(f"line {n}\r\n" for n in range(1, 301))
    guide = "# Guide\n\n- [code](../src/a.py#L7)\n"
    write(project, {"src/a.py": long.encode(), "my docs/guide.md": guide, "p.png": b"\x89"})
    say = "See `src/a.py:250`, `os.path`, [the guide](my%20docs/guide.md) and ![plot](p.png)."
    user.send(model.script(Turn(say=say)))
    page, panel = user.page, user.page.get_by_role("complementary")
    expect(user.answers.locator(".path-link")).to_have_count(3)
    expect(user.answers.get_by_role("img", name="plot")).to_be_attached()
    user.button("src/a.py:250").click()
    expect(panel.locator(".line-mark")).to_be_in_viewport()
    user.button("the guide").click()
    expect(panel.get_by_role("heading", name="Guide")).to_be_visible()
    user.button("code").click()
    user.button("Edit").click()
    panel.get_by_role("textbox").fill("one\ntwo\n")
    write(project, {"src/a.py": b"theirs\r\n"})
    page.keyboard.press("Control+s")
    expect(page.get_by_role("dialog")).to_contain_text("Someone changed this file")
    assert (project / "src/a.py").read_bytes() == b"theirs\r\n"
    user.button("Overwrite").click()
    expect(panel.locator("code")).to_have_text("one\ntwo")
    assert (project / "src/a.py").read_bytes() == b"one\r\ntwo\r\n"
    panel.get_by_role("tab", name="Files").press("ArrowLeft")
    expect(panel.get_by_role("tab", name="Changes")).to_be_focused()


def test_the_page_says_that_a_home_folder_has_no_undo(start_pibus, visit, model, tmp_path):
    pibus = start_pibus(env={"HOME": tmp_path})
    user = visit(pibus).start(tmp_path)
    user.send(
        model.script(Turn(tools=[("write", {"path": "a", "content": "text"})]), Turn(say="Ok"))
    )
    user.sees("No undo: the folder is too large")
    assert not list(pibus.sessions.glob(".pibus/snapshots.v1/*/git"))
    user.page.get_by_role("button", name="1 tool call").click()
    user.button("Open a").click()
    expect(user.page.get_by_role("complementary").locator("code")).to_have_text("text")


def test_a_restore_that_stops_halfway_is_finished(user, project, model):
    write(project, {"a": "old", "d/b": "old"})
    user.send(bash(model, "echo new | tee a d/b"))
    user.button("Undo").click()
    (obstacle := project / "d/.pibus-writing").mkdir()
    user.button("Restore the files").click()
    expect(user.page.get_by_role("alert")).to_contain_text("stopped halfway")
    assert (read(project), read(project / "d")) == ({"a": "old"}, {"b": "new\n"})
    obstacle.rmdir()
    user.page.reload()
    user.button("Finish it").click()
    user.button("Restore the files").click()
    expect(user.button("Finish it")).to_have_count(0)
    user.until(lambda: read(project / "d") == {"b": "old"})


def test_a_file_that_leaves_the_disk_is_no_longer_said_to_be_there(user, project):
    repository(project, {"a.txt": "a\n"})
    git(project, "rm", "--cached", "a.txt")
    user.send("/changes ")
    user.button("Uncommitted").click()
    panel = user.page.get_by_role("complementary")
    expect(panel).to_contain_text("still on disk")
    (project / "a.txt").unlink()
    user.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(panel).to_contain_text("deleted")
    expect(panel).not_to_contain_text("still on disk")


def test_unsaved_text_stays_in_reach_when_its_file_goes(user, project):
    write(project, {"b.txt": "b\n"})
    user.send("/files ")
    panel = user.page.get_by_role("complementary")
    panel.get_by_text("b.txt").click()
    user.button("Edit").click()
    (editor := panel.get_by_label("Text of b.txt")).fill("typed")
    (project / "b.txt").unlink()
    user.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(panel).to_contain_text("No such file")
    expect(editor).to_have_value("typed")
