"""What is typed and not sent outlasts whatever else the user does."""

import os
import signal

from playwright.sync_api import expect

from tests.page.saved import Saved
from tests.support.model import Gate, Turn


def attach(user, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    user.page.locator("input[type=file]").set_input_files(file)


def test_drafts_stay_with_their_sessions_while_offline(pibus, project, visit):
    first, second = (Saved(pibus, project).turn(name, "Yes").write() for name in ("Aa", "Bb"))
    user = visit(pibus).open(first)

    def switch_to(title, file):
        user.sidebar.locator(f'a[href*="{file.name}"]').click()
        expect(user.page.get_by_role("heading", level=1)).to_have_text(title)

    user.composer.fill("For the first")
    switch_to("Bb", second)
    user.context.set_offline(True)
    switch_to("Aa", first)
    expect(user.composer).to_have_value("For the first")
    user.composer.fill("Changed offline")
    switch_to("Bb", second)
    expect(user.composer).to_have_value("")
    user.context.set_offline(False)
    switch_to("Aa", first)
    user.sees("Yes")
    expect(user.composer).to_have_value("Changed offline")


def test_a_fork_of_the_first_prompt_leaves_the_new_chats_draft_alone(pibus, project, visit):
    file = Saved(pibus, project).turn("The first prompt", "Yes").write()
    user = visit(pibus).start(project)
    user.composer.fill("For a new chat")
    user.open(file).sees("Yes")
    user.send("/fork")
    user.page.get_by_role("option", name="The first prompt").click()
    expect(user.composer).to_have_value("The first prompt")
    expect(user.start(project).composer).to_have_value("For a new chat")


def test_a_first_message_does_not_come_back_from_a_device_that_showed_its_draft(user, pibus, visit):
    other = visit(pibus)
    other.page.goto(user.page.url)
    user.composer.fill("Sent")
    expect(other.composer).to_have_value("Sent")
    other.page.route("**/api/draft?cwd=*", lambda _: None)  # it hears late that the draft is gone
    user.composer.press("Enter")
    other.sees("Echo: Sent")
    expect(other.composer).to_have_value("")


def test_text_after_a_command_that_takes_none_is_kept(user):
    user.send("/new endpoint fails")
    expect(user.page.get_by_text("/new is a command that takes no text")).to_be_visible()
    expect(user.composer).to_have_value("/new endpoint fails")


def test_undoing_a_delete_brings_back_the_queue_and_the_other_device(user, pibus, visit, model):
    gate = Gate(at=1)
    user.send(model.script(Turn(say="Busy now", gate=gate)))
    user.sees("Busy")
    user.send("Then this", "Alt+Enter")
    other = visit(pibus).open(user.file)
    expect(other.queue).to_contain_text("Then this")
    expect(user.sidebar.locator("[aria-current]")).to_be_visible()
    user.choose("Session menu", "Delete")
    other.expect_status("refused")
    expect(other.button("Stop")).to_have_count(0)
    user.page.get_by_role("status").get_by_text("Undo").click()
    expect(user.composer).to_have_value("Then this")
    other.expect_status("ready")
    other.sees("Go on")


def test_a_message_sent_offline_leaves_the_other_devices_draft(pibus, project, visit):
    first, second = (Saved(pibus, project).turn(name, "Yes").write() for name in ("Aa", "Bb"))
    user, other = visit(pibus).open(first), visit(pibus).open(first)
    user.composer.fill("Deploy")
    expect(other.composer).to_have_value("Deploy")
    link = user.sidebar.locator(f'a[href*="{second.name}"]')
    expect(link).to_be_visible()
    user.context.set_offline(True)
    user.composer.press("Enter")
    link.click()
    user.context.set_offline(False)
    other.sees("Echo: Deploy")
    expect(other.composer).to_have_value("")


def test_sending_waits_for_an_upload(user, model):
    held = []
    user.page.route("**/api/uploads?*", lambda route: held.append(route))
    attach(user, "a.pdf", b"\0")
    user.send("Summarize")
    user.until(lambda: held)
    expect(user.button("Remove a.pdf")).to_be_visible()
    expect(user.page.get_by_text("This is sent when its files have arrived")).to_be_visible()
    held[0].continue_()
    user.sees("Echo: Summarize")
    assert "a.pdf" in model.requests[-1].user_texts[-1]


def test_an_upload_is_still_there_after_a_look_at_another_session(pibus, project, visit):
    first, second = (Saved(pibus, project).turn(name, "Yes").write() for name in ("Aa", "Bb"))
    user, held = visit(pibus).open(first), []
    user.page.route("**/api/uploads?*", lambda route: held.append(route))
    attach(user, "a.pdf", b"\0")
    user.send("Summarize")
    user.until(lambda: held)
    user.open(second).sees("Bb")
    user.open(first).sees("Aa")
    expect(user.button("Remove a.pdf")).to_be_visible()
    user.send("Translate")
    held[0].continue_()
    user.sees("Echo: Translate")
    expect(user.prompts).to_have_text(["Aa", "Translate"])


def test_another_devices_edit_leaves_the_caret_where_it_is(user, pibus, visit):
    other = visit(pibus).open(user.file)
    user.chat("Hello")
    other.sees("Echo: Hello")
    user.composer.fill("middle")
    user.composer.press("Home")
    expect(other.composer).to_have_value("middle")
    other.composer.fill("middle end")
    expect(user.composer).to_have_value("middle end")
    user.page.keyboard.type("start ")
    expect(user.composer).to_have_value("start middle end")


def test_two_tabs_share_their_attachments(pibus, project, visit):
    file = Saved(pibus, project).turn("Aa", "Yes").write()
    user = visit(pibus).open(file)
    other = visit(pibus, beside=user).open(file)
    attach(user, "first.txt", b"1")
    expect(other.button("Remove first.txt")).to_be_visible()
    attach(other, "second.txt", b"2")
    expect(user.page.locator(".attachments li")).to_have_text(["first.txt", "second.txt"])


def test_a_draft_follows_the_choice_of_another_project(user, pibus):
    elsewhere = pibus.new_project()
    user.composer.fill("Meant for there")
    attach(user, "notes.txt", b"1")
    expect(user.page.locator(".attachments")).to_have_attribute("aria-busy", "false")
    user.page.get_by_role("button", name="Project: ").click()
    user.page.get_by_role("combobox").fill(str(elsewhere))
    user.page.keyboard.press("Enter")
    expect(user.page.locator(".welcome")).to_contain_text(elsewhere.name)
    expect(user.composer).to_have_value("Meant for there")
    expect(user.button("Remove notes.txt")).to_be_visible()


def test_stop_joins_no_message_to_a_template_and_compact_does_not_cut_a_run(user, model):
    user.send(model.script(Turn(say="Busy now", gate=Gate(at=1))))
    user.sees("Busy")
    for text in ("/review a.py", "Then the changelog"):
        user.send(text, "Alt+Enter")
        expect(user.queue).to_contain_text(text)
    expect(user.queue.get_by_role("button", name="Edit this message")).to_have_count(2)
    user.send("/compact ")
    expect(user.page.get_by_text("pi is working")).to_be_visible()
    user.composer.fill("")
    user.button("Stop").click()
    expect(user.composer).to_have_value("Then the changelog")
    expect(user.queue.get_by_role("listitem")).to_have_count(1)
    expect(user.queue).to_contain_text("Not delivered/review a.py")
    user.button("Edit this message").click()
    expect(user.page.get_by_text("A command cannot share the composer")).to_be_visible()


def test_a_shell_command_that_has_begun_does_not_come_back(user, pibus):
    user.send("!echo begun; sleep 600")
    expect(user.conversation.get_by_text("begun", exact=True)).to_be_visible()
    [agent] = [a for a in pibus.http.get("/api/agents").json()["agents"] if a["file"] == user.file]
    os.kill(agent["pid"], signal.SIGKILL)
    expect(user.button("! echo begun; sleep 600 stopped")).to_be_visible()
    expect(user.button("Stop")).to_have_count(0)
    user.page.keyboard.type("Next")
    user.page.keyboard.press("Enter")
    user.sees("Echo: Next")
    expect(user.composer).to_have_value("")
