"""The sidebar, the trash and the header say the same of a session, on every device."""

import re

from playwright.sync_api import expect

from tests.page.saved import Saved
from tests.page.user import PHONE
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn

_WAITS_AT_START = """
import { existsSync } from "node:fs";
export default (pi) => pi.on("session_start", async () => {
  while (existsSync("hold")) await new Promise((resolve) => setTimeout(resolve, 50));
});
"""


def test_the_sidebar_tells_a_failure_from_a_success_also_folded_or_archived(
    start_pibus, visit, model
):
    pibus = start_pibus()  # other tests' projects would push these behind "more projects"
    project = pibus.project
    ours, namesake = project / "ours" / "app", project / "theirs" / "app"
    Saved(pibus, namesake).turn("Elsewhere", "Yes").write()
    ours.mkdir(parents=True)
    files = [Saved(pibus, ours).turn(title, "Yes").write() for title in ("Good one", "Bad one")]
    user = visit(pibus).open(files[0])
    good, bad = (user.sidebar.get_by_role("link", name=f"{a} one") for a in ("Good", "Bad"))
    expect(bad).to_be_visible()
    user.choose("Session menu", "Archive")
    expect(good).to_have_count(0)
    gate = Gate()
    user.send(model.script(Turn(say="Fine", gate=gate)))
    expect(good.get_by_role("img", name="Working")).to_be_visible()
    bad.click()
    expect(user.prompts).to_have_text(["Bad one"])
    look = ("bash", {"command": "true"})
    user.send(model.script(Turn(tools=[look], gate=gate), Turn(status=400)))
    expect(bad.get_by_role("img", name="Working")).to_be_visible()
    user.sidebar.get_by_role("link", name="Inbox").click()
    user.page.reload()
    expect(good.get_by_role("img", name="Working")).to_be_visible()

    gate.release()
    for link, title, word in ((good, "Good one", "Finished"), (bad, "Bad one", "Failed")):
        expect(link.get_by_role("img", name=word)).to_be_visible()
        expect(user.page.locator(".agent").filter(has_text=title)).to_contain_text(word)
    expect(user.button("theirs/app missing")).to_be_visible()
    user.button("ours/app").click()
    user.page.reload()
    user.button("ours/app Failed").click()
    good.click()
    user.sees("Fine")
    bad.click()
    expect(good).to_have_count(0)
    expect(bad.get_by_role("img")).to_have_count(0)


def test_a_shell_command_and_a_slow_start_show_everywhere_with_stop_in_sight(pibus, project, visit):
    title = f"Slow {project.name}"
    hold = project / "hold"
    hold.touch()
    (install_extension(pibus, project) / ".pi/extensions/slow.js").write_text(_WAITS_AT_START)
    user = visit(pibus).open(Saved(pibus, project).turn(title, "Yes").write())
    overview = visit(pibus)
    overview.page.goto(f"{overview.url}#/agents")
    link = user.sidebar.get_by_role("link", name=title)
    listed = overview.page.locator(".agent").filter(has_text=title)

    def shows(word):
        expect(user.status).to_have_text(word)
        expect(link.get_by_role("img", name=word)).to_be_visible()
        expect(listed).to_contain_text(word)
        overview.page.reload()
        expect(listed).to_contain_text(word)
        expect(user.button("Stop")).to_be_in_viewport()

    user.send("Held up")
    shows("Starting")
    user.button("Stop").click()
    user.expect_status("ready")
    expect(user.page.locator(".dock")).to_contain_text("Held up")
    hold.unlink()
    user.send("!sleep 600")
    shows("Working")
    user.button("Stop").click()
    user.expect_status("ready")
    expect(link.get_by_role("img")).to_have_count(0)


def test_a_fork_says_that_it_is_one(pibus, project, visit):
    title = f"Twin {project.name}"
    user = visit(pibus).open(Saved(pibus, project).turn(title, "Yes").write())
    user.choose("Session menu", "Clone")
    links = user.sidebar.get_by_role("link", name=title)
    expect(links).to_have_count(2)
    expect(links.last).to_have_attribute("title", re.compile("forked"))
    user.page.keyboard.press("Control+k")
    user.page.get_by_role("combobox").fill(title)
    expect(user.page.get_by_role("option", name="forked")).to_have_count(1)


def test_the_trash_follows_another_device_and_a_double_click_erases_nothing(pibus, project, visit):
    title = f"Precious {project.name}"
    file = Saved(pibus, project).turn(title, "Kept").write()
    reader, tidier = visit(pibus).open(file), visit(pibus).open(file)
    tidier.choose("Settings", "Archive and trash")
    item = tidier.page.get_by_role("list", name="Trash").get_by_role("listitem")
    item = item.filter(has_text=title)
    expect(tidier.page.get_by_role("heading", name="Trash", exact=True)).to_be_visible()
    pibus.http.delete("/api/session", params={"file": str(file)}).raise_for_status()
    expect(reader.page.get_by_text("This session is in the trash.")).to_be_visible()

    erase = item.get_by_role("button", name="Delete for good")
    erase.dblclick(position={"x": 4, "y": 10})
    erase.press("Enter")
    expect(item).to_contain_text("Really delete?")
    tidier.page.keyboard.press("Enter")
    expect(erase).to_be_visible()

    reader.button("Restore").click()
    expect(item).to_have_count(0)
    reader.chat("Still here")
    assert title in file.read_text()


def test_on_a_phone_back_closes_what_covers_the_conversation(pibus, project, visit):
    first, second = (Saved(pibus, project).turn(word, "Yes").write() for word in ("One", "Two"))
    user = visit(pibus, **PHONE).open(first).open(second)
    panel, dialog = user.page.get_by_role("complementary"), user.page.get_by_role("dialog")

    def back_closes(cover):
        expect(cover).to_be_visible()
        user.page.go_back()
        expect(cover).to_have_count(0)
        assert user.file == str(second)

    user.choose("Session menu", "Files")
    expect(panel).to_be_visible()
    user.choose("Session menu", "Project trust")
    back_closes(dialog)
    back_closes(panel)
    user.button("Show the sidebar").click()
    back_closes(user.sidebar)

    user.choose("Session menu", "Files")
    user.button("Close the panel").click()
    user.page.evaluate("history.back()")
    user.page.wait_for_url(re.compile(first.stem))
    expect(user.prompts).to_have_text(["One"])
