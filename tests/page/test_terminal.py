"""The terminal panel."""

import re
import subprocess

from playwright.sync_api import expect

from tests.page.user import PHONE
from tests.support.shell import terminals_in


class Panel:
    def __init__(self, user):
        self.user, self.keys = user, user.page.keyboard
        self.screen = user.page.locator(".xterm-rows")
        self.tabs = user.page.get_by_role("list", name="Terminals").get_by_role("listitem")

    def shows(self, text):
        expect(self.screen).to_contain_text(text)
        expect(self.user.page.locator(".terminal-away")).to_be_hidden()

    def run(self, command, printed):
        expect(self.user.page.get_by_label("Terminal input")).to_be_focused()
        self.keys.type(f"{command}\n")
        self.shows(printed)


def test_git_add_and_an_editor_work_across_reloads(user, project, pibus):
    def git(*words):
        who = ["-c", "user.name=T", "-c", "user.email=t@example.test"]
        return subprocess.check_output(["git", *who, *words], cwd=project, text=True)

    file, middle = project / "notes.txt", "same\n" * 10
    file.write_text(f"first\n{middle}last\n")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    file.write_text(f"FIRST\n{middle}LAST\n")
    user.choose("Session menu", "Terminal")
    panel = Panel(user)
    panel.run("git add -p", "(1/2) Stage this hunk")
    user.page.reload()
    panel.shows("(1/2) Stage this hunk")
    panel.run("y", "(2/2) Stage this hunk")
    panel.run("n\nvim -u NONE -N notes.txt", '"notes.txt"')
    panel.keys.type("O")
    panel.keys.insert_text("你好")
    panel.shows("你好")
    user.page.reload()
    panel.shows("你好")
    expect(panel.screen).not_to_contain_text("Stage this hunk")
    panel.keys.type("!")
    panel.keys.press("Escape")
    panel.keys.press("ArrowDown")
    panel.run("dd:wq", "Stage this hunk")
    assert file.read_text() == f"你好!\n{middle}LAST\n"
    assert git("show", ":notes.txt") == f"FIRST\n{middle}last\n"

    # A program's question is answered once, and not again when the screen is restored.
    panel.run(r"clear; printf '\033[c\033]52;c;aGk=\a'; cat > answers", "1;2c")
    user.page.reload()
    panel.shows("1;2c")
    panel.keys.press("Enter")
    assert user.until((project / "answers").read_text) == "\x1b[?1;2c\n"

    user.button("New terminal").click()
    expect(panel.tabs).to_have_count(2)
    expect(panel.screen).not_to_contain_text("1;2c")
    panel.run("clear; echo http://pibus.test/a$((1+1))", "http://pibus.test/a2")
    user.context.route("http://pibus.test/a2", lambda route: route.fulfill(body="Linked"))
    box = panel.screen.bounding_box()
    link = box["x"] + 30, box["y"] + 8
    user.page.mouse.move(*link)
    expect(user.page.locator(".xterm-cursor-pointer")).to_be_visible()
    with user.context.expect_page() as opened:
        user.page.mouse.click(*link)
    expect(opened.value.locator("body")).to_have_text("Linked")
    user.page.mouse.move(box["x"] + 400, link[1])
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + 1, link[1], steps=3)
    user.page.mouse.up()
    user.button("Send to the composer").click()
    expect(user.composer).to_have_value("```\nhttp://pibus.test/a2\n```\n")
    user.button("Close cat").click()
    user.button("Close it").click()
    expect(panel.tabs).to_have_count(1)
    panel.tabs.get_by_role("button").last.click()
    expect(user.page.get_by_text("No terminal is open")).to_be_visible()
    assert terminals_in(pibus, project) == []


def test_a_phone_has_the_missing_keys_and_can_quote(visit, pibus, project):
    user = visit(pibus, **PHONE).start(project)
    user.page.keyboard.press("Control+`")
    panel = Panel(user)
    panel.run("echo ready$((1+1)); cat > keys", "ready2")
    for key in ("Esc", "Tab", "↑"):
        user.button(key).tap()
    panel.keys.press("Enter")
    assert (
        user.until(lambda: (project / "keys").exists() and (project / "keys").read_text())
        == "\x1b\t\x1b[A\n"
    )
    user.button("Ctrl").tap()
    panel.keys.insert_text("d")
    panel.run("clear; echo $(tput cols)-wi''de", "-wide")
    user.button("Select text").tap()
    user.page.locator(".terminal-text").select_text()
    user.button("Send to the composer").tap()
    expect(user.composer).to_have_value(re.compile(r"```\n[45]\d-wide"))
    for terminal in terminals_in(pibus, project):
        pibus.http.delete("/api/terminals", params={"id": terminal["id"]})
