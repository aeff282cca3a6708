import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.saved import IMAGE, PNG, Saved
from tests.support.extension import install_extension
from tests.support.model import PLAIN_MODEL, Gate, Turn

_HAND_OVER = """(target, [type, name, kind, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name, { type: kind }));
  const options = { bubbles: true, dataTransfer: data, clipboardData: data };
  target.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def test_a_queued_message_is_edited_and_removed_from_another_device(user, visit, pibus, model):
    gate = Gate(at=1)
    prompt = model.script(Turn(say="Busy now", gate=gate))
    user.send(prompt)
    user.sees("Busy")
    for text in ("Keep this", "Drop this"):
        user.composer.fill(text)
        user.button("Follow-up").click()
    other = visit(pibus).open(user.file)
    expect(other.queue.get_by_role("listitem")).to_have_count(2)
    other.button("Remove this message").last.click()
    expect(other.queue.get_by_role("listitem")).to_have_count(1)
    other.button("Edit this message").click()
    other.page.get_by_role("dialog").get_by_role("textbox").fill("Changed")
    other.button("Save").click()
    expect(user.queue.get_by_role("listitem")).to_have_text(["Follow-upChanged"])
    gate.release()
    user.sees("Echo: Changed")
    assert model.requests[-1].user_texts == [prompt, "Changed"]


def test_pasted_dropped_and_picked_files_survive_a_reload_and_reach_the_model(user, model):
    user.composer.evaluate(_HAND_OVER, ["paste", "dot.png", IMAGE["mimeType"], list(PNG)])
    user.composer.evaluate(_HAND_OVER, ["drop", "笔记.txt", "", list("\ufeff你好".encode())])
    picker = user.page.locator("input[type=file]")
    for name, content in {"app.bin": b"\x7fELF\0\1", "old.txt": "café".encode("cp1252")}.items():
        picker.set_input_files({"name": name, "mimeType": "", "buffer": content})
        expect(user.page.get_by_text(f"{name} is not UTF-8 or UTF-16 text")).to_be_visible()
        user.button(f"Remove {name}").click()
    encodings = ("utf-8", "utf-16-le", "utf-16-be")
    notes = "\ufeffcafé\r\n你好\r\n"
    picker.set_input_files(
        [
            {"name": name, "mimeType": "text/plain", "buffer": notes.encode(name)}
            for name in encodings
        ]
    )
    user.composer.fill("A draft")
    expect(user.page.locator(".attachments li")).to_have_count(5)
    user.reload_when_stored()
    expect(user.composer).to_have_value("A draft")
    expect(user.page.locator(".attachments li")).to_have_count(5)
    user.composer.press("Enter")
    user.sees("Echo: A draft")
    request = model.requests[-1]
    assert 'A draft\n\n<file name="笔记.txt">\n你好\n</file>' in request.user_texts[0]
    for name in encodings:
        assert f'<file name="{name}">\ncafé\n你好\n</file>' in request.user_texts[0]
    assert "data:image/png;base64" in json.dumps(request.messages[-1])
    expect(user.prompts).to_have_text(["A draft"])
    user.page.reload()
    expect(user.page.get_by_alt_text("Enlarge the image")).to_be_visible()
    expect(user.composer).to_have_value("")


def test_slash_completes_templates_and_the_built_in_commands_work(pibus, project, visit, model):
    (pibus.agent / "prompts").mkdir(exist_ok=True)
    (pibus.agent / "prompts" / "review-it.md").write_text("Review $1 closely")
    saved = Saved(pibus, project)
    for n in range(3):
        saved.turn(f"Question {n}", "Many words. " * 4000)
    user = visit(pibus).open(saved.write())
    user.composer.press_sequentially("/revi")
    expect(user.page.get_by_role("option", name="/review-it", selected=True)).to_be_visible()
    user.composer.press("Tab")
    user.page.keyboard.type("everything\n")
    user.sees("Echo: Review everything closely")
    user.expect_status("ready")

    user.send("/name A better name")
    expect(user.page).to_have_title(re.compile("A better name · pibus$"))
    user.send("/compact the tests")
    user.sees("Earlier messages were summarized")
    assert "the tests" in str(model.summaries[0].user_texts)
    user.send("/fork")
    user.page.get_by_role("option", name="Question 1").click()
    expect(user.composer).to_have_value("Question 1")
    assert user.file != str(saved.file)
    user.send("/new")
    expect(user.page.get_by_text("What shall we work on?")).to_be_visible()


def test_the_chosen_model_and_thinking_level_are_used_and_their_cost_shown(user, model):
    expect(user.button("Model: Scripted thinker")).to_be_visible()
    user.choose("Thinking level: Medium", "High")
    expect(user.button("Thinking level: High")).to_be_visible()
    user.send(model.script(Turn(say="Thought", prompt_tokens=50_000)))
    expect(user.page.locator(".meter")).to_contain_text("25%")
    expect(user.page.locator(".meter")).to_contain_text("$0.15")
    assert model.requests[-1].body["reasoning_effort"] == "high"
    user.send("/model")
    user.page.get_by_role("combobox").fill("plain")
    expect(user.page.get_by_role("option")).to_have_count(1)
    user.page.keyboard.press("Enter")
    expect(user.button("Model: Scripted plain")).to_be_visible()
    user.chat("Plainly")
    assert model.requests[-1].body["model"] == PLAIN_MODEL


def test_the_warning_about_a_lost_model_goes_when_another_is_chosen(pibus, project, visit):
    saved = Saved(pibus, project).turn("Private", "Words")
    saved.add("model_change", provider="local", modelId="small")
    user = visit(pibus).open(saved.write())
    warning = user.page.get_by_text("Could not restore model local/small")
    user.send("More")
    expect(warning).to_be_visible()
    user.send(f"/model {PLAIN_MODEL}")
    expect(user.button("Model: Scripted plain")).to_be_visible()
    expect(warning).to_have_count(0)
    user.page.reload()
    user.expect_status("ready")
    expect(warning).to_have_count(0)


def test_the_picker_shows_enabled_models_first(pibus, project, visit):
    install_extension(pibus, project)
    (project / ".pi" / "settings.json").write_text(json.dumps({"enabledModels": ["*-plain"]}))
    user = visit(pibus).start(project)
    user.send("/model ")
    expect(user.page.get_by_role("option")).to_contain_text(["Scripted plain", "Scripted thinker"])
    expect(user.page.locator(".choices-group")).to_have_text(["Enabled models", "Other models"])


def test_an_image_for_a_model_that_cannot_see_it_is_pointed_out(user):
    user.composer.evaluate(_HAND_OVER, ["paste", "dot.png", IMAGE["mimeType"], list(PNG)])
    note = user.page.get_by_text("This model does not see images")
    expect(user.button("Model: Scripted thinker")).to_be_visible()
    expect(user.button("Remove dot.png")).to_be_visible()
    expect(note).to_have_count(0)
    user.send(f"/model {PLAIN_MODEL}")
    expect(note).to_be_visible()


def test_shell_commands_run_and_up_recalls_what_was_sent(user, model):
    user.send("!echo shared-$((1 + 1))")
    user.sees("shared-2")
    user.expect_status("ready")
    user.send("!!echo private-$((1 + 2)); exit 4")
    expect(user.page.locator(".tool .error")).to_have_text("exit 4")
    user.sees("private-3")
    user.expect_status("ready")
    user.chat("What ran?")
    assert "shared-2" in str(model.requests[-1].user_texts)
    assert "private" not in str(model.requests[-1].user_texts)
    expect(user.page.locator(".tool")).to_have_count(2)
    for key, text in (
        ("ArrowUp", "What ran?"),
        ("ArrowUp", "!!echo private-$((1 + 2)); exit 4"),
        ("ArrowDown", "What ran?"),
        ("ArrowDown", ""),
    ):
        user.composer.press(key)
        expect(user.composer).to_have_value(text)
    label = user.page.locator(".composer-mode")
    user.composer.fill("!! text")
    expect(label).to_have_text("Shell command, hidden from the model")
    user.composer.fill("!!! text")
    expect(label).to_have_count(0)
    user.chat("!!! text")


@pytest.mark.parametrize("key", [{"isComposing": True}, {"keyCode": 229}])
def test_enter_that_belongs_to_an_input_method_sends_nothing(user, key):
    user.composer.fill("ni hao")
    user.composer.dispatch_event("keydown", {"key": "Enter", **key})
    user.composer.press("Shift+Enter")
    expect(user.composer).to_have_value("ni hao\n")


def test_every_spelling_of_a_path_is_the_same_project(visit, pibus, project):
    real = project / "我的 项目"
    real.mkdir()
    (project / "link").symlink_to(real)
    home = Path(pibus.http.get("/api/config").json()["home"])
    user = visit(pibus).start()
    for spelling in (f"{real}/", f"{project}/link", f"~/{os.path.relpath(real, home)}"):
        user.page.get_by_role("button", name="Project: ").click()
        user.page.get_by_role("combobox").fill(spelling)
        user.page.get_by_role("option", name=real.name).click()
        expect(user.page.get_by_role("button", name="Project: ")).to_contain_text(
            f"{project.name}/{real.name}"
        )
        user.start()


def test_a_command_that_needs_messages_is_not_sent_to_the_model(pibus, project, model, visit):
    user = visit(pibus).start(project)
    user.send("/compact the tests")
    expect(user.page.get_by_text("/compact needs a session that has messages.")).to_be_visible()
    expect(user.composer).to_have_value("/compact the tests")
    user.send("/copy")
    expect(user.page.get_by_text("There is no answer to copy.")).to_be_visible()
    assert not model.requests

    user.chat("Hello")
    user.send("/compact")
    user.sees("The summary failed")
    user.chat("Again")
    assert "Nothing to compact" not in user.page.locator(".toasts").inner_text()
