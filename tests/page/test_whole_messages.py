"""A message's text, images and files stay together wherever it goes."""

import json
import re

from playwright.sync_api import expect

from tests.page.saved import IMAGE, PNG, Saved, text
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn

NOTES = "say \"$1\"\n\n  and 'this'"
ENCLOSED = f'<file name="notes.txt">\n{NOTES}\n</file>'


def attach(user, image=False):
    files = [{"name": "notes.txt", "mimeType": "text/plain", "buffer": NOTES.encode()}]
    files += [{"name": "dot.png", "mimeType": "image/png", "buffer": PNG}] * image
    user.page.locator("input[type=file]").set_input_files(files)
    expect(chips(user)).to_have_count(len(files))


def chips(user):
    return user.page.locator(".attachments[aria-busy=false] li")


def assert_sent_whole(model, words):
    assert model.requests[-1].user_texts[-1] == f"{words}\n\n{ENCLOSED}"
    assert "data:image/png;base64" in json.dumps(model.requests[-1].messages[-1])


def test_a_file_attached_to_a_command_arrives_whole_or_is_refused(pibus, project, visit, model):
    install_extension(pibus, project)
    for path, content in {
        "prompts/check.md": "Check $1 closely",
        "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nKeep it tidy.",
    }.items():
        (project / ".pi" / path).parent.mkdir(parents=True)
        (project / ".pi" / path).write_text(content)
    user = visit(pibus).start(project)
    attach(user, image=True)
    user.send("/note hello")
    expect(user.page.get_by_text("cannot take attachments")).to_be_visible()
    expect(user.composer).to_have_value("/note hello")
    expect(chips(user)).to_have_count(2)

    user.send("/check 'the notes'")
    user.sees("Echo: Check")
    assert_sent_whole(model, "Check the notes closely")
    user.expect_status("ready")

    attach(user)
    user.send("/skill:tidy ")
    user.until(lambda: len(model.requests) == 2)
    assert model.requests[-1].user_texts[-1].endswith(f"Keep it tidy.\n</skill>\n\n{ENCLOSED}")
    user.expect_status("ready")
    user.page.locator(".prompt").last.hover()
    user.button("Edit from here").last.click()
    expect(user.composer).to_have_value("/skill:tidy")
    expect(chips(user)).to_have_text(["notes.txt"])


def test_an_edit_moves_nothing_until_it_is_sent(pibus, project, visit, model):
    saved = Saved(pibus, project).turn("The root", "Rooted")
    root = saved.leaf
    saved.say("user", text(f"Look\n\n{ENCLOSED}"), IMAGE).answer(text("Seen"))
    saved.leaf = root
    file = saved.turn("Elsewhere", "There").write()
    before = file.read_bytes()
    user, other = visit(pibus).open(file), visit(pibus).open(file)
    user.composer.fill("Half a thought")
    expect(other.composer).to_have_value("Half a thought")
    user.button("Session tree").click()

    def choose(item):
        user.page.get_by_role("button", name="Options for Look").click()
        user.page.get_by_role("menu").get_by_text(item, exact=True).click()
        expect(user.composer).to_have_value("Look")
        expect(chips(user)).to_have_text(["Image", "notes.txt"])

    choose("Edit from here")
    user.button("Cancel").click()
    expect(user.composer).to_have_value("Half a thought")
    expect(chips(user)).to_have_count(0)
    choose("Edit from here")
    user.composer.fill("Look again")
    user.reload_when_stored()
    expect(user.button("Cancel")).to_be_visible()
    expect(user.composer).to_have_value("Look again")
    expect(other.composer).to_have_value("Half a thought")
    assert file.read_bytes() == before

    user.composer.press("Enter")
    user.sees("Echo: Look again")
    assert model.requests[-1].user_texts[:-1] == ["The root"]
    assert_sent_whole(model, "Look again")
    expect(user.composer).to_have_value("Half a thought")
    user.expect_status("ready")
    user.button("Session tree").click()
    user.page.get_by_role("complementary").get_by_text("Elsewhere").click()
    expect(user.button("Switch to it")).to_be_visible()
    user.chat("A reply")
    assert model.requests[-1].user_texts == ["The root", "Elsewhere", "A reply"]
    user.page.get_by_role("button", name=re.compile("Options for Look(?! again)")).click()
    user.page.get_by_role("menu").get_by_text("Fork", exact=True).click()
    user.until(lambda: user.file != str(file))
    expect(user.composer).to_have_value("Look")
    expect(chips(user)).to_have_text(["Image", "notes.txt"])


def test_a_queued_message_is_edited_stopped_and_deleted_whole(user, visit, pibus, model):
    def queue(tab):
        tab.button("Follow-up").click()
        expect(tab.queue).to_contain_text("notes.txt, 1 image")

    def keep_busy(tab, say):
        gate = Gate(at=1)
        tab.send(model.script(Turn(say=f"{say} now", gate=gate)))
        tab.sees(say)

    keep_busy(user, "Busy")
    attach(user, image=True)
    user.composer.fill("Then this")
    queue(user)
    other, frames = visit(pibus), []
    other.page.on("websocket", lambda link: link.on("framesent", lambda sent: frames.append(sent)))
    other.open(user.file)
    other.button("Edit this message").click()
    field = other.page.get_by_role("dialog").get_by_role("textbox")
    expect(field).to_have_value("Then this")
    field.fill("Then that")
    other.button("Save").click()
    expect(user.queue).to_contain_text("Then that")
    other.button("Stop").click()
    expect(other.composer).to_have_value("Then that")
    expect(chips(other)).to_have_text(["Image", "notes.txt"])
    expect(user.queue).to_have_count(0)
    user.expect_status("ready")

    keep_busy(user, "Again")
    expect(other.composer).to_have_value("Then that")
    expect(user.composer).to_have_value("")
    queue(other)
    expect(other.sidebar.locator("[aria-current]")).to_be_visible()
    other.choose("Session menu", "Delete")
    other.page.get_by_role("status").get_by_text("Undo").click()
    expect(chips(other)).to_have_count(2)
    other.composer.press("Enter")
    other.sees("Echo: Then that")
    assert_sent_whole(model, "Then that")
    prompts = [sent for sent in map(json.loads, frames) if sent["type"] == "prompt"]
    assert [sent["duringRun"] for sent in prompts] == [True, False]
