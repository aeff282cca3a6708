import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.page.user import PHONE
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn

_FORM = """
export default (pi) => pi.registerCommand("form", {
  async handler(_, { ui }) {
    const name = await ui.input("Your name?");
    ui.setEditorText(await ui.editor("Your letter?", `Dear ${name}`));
  },
});
"""
_LATER = """
export default (pi) => pi.registerCommand("later", {
  handler: async (text) => pi.sendUserMessage(text, { deliverAs: "followUp" }),
});
"""


def test_an_extension_asks_once_on_every_device_and_shows_its_state(pibus, project, visit, model):
    install_extension(pibus, project)
    (project / ".pi/extensions/later.js").write_text(_LATER)
    user = visit(pibus).start(project)
    user.chat("Hello")
    user.send("/ask ")
    user.expect_status("waiting")
    user.page.reload()
    other = visit(pibus).open(user.file)
    expect(user.page.get_by_role("form", name="Which colour?")).to_be_visible()
    other.button("blue").click()
    for tab in (user, other):
        tab.sees("Chose blue")
        expect(tab.page.get_by_role("form")).to_have_count(0)

    user.send("/show On duty")
    expect(other.page.locator(".widget")).to_have_text("On duty")
    expect(other.page.locator(".statuses")).to_have_text("On duty")
    user.send("/note **Noted**")
    expect(other.page.locator(".custom strong")).to_have_text("Noted")
    user.send("/show ")
    expect(other.page.locator(".widget, .statuses")).to_have_count(0)

    gate = Gate(at=1)
    user.send(model.script(Turn(say="Busy now", gate=gate)))
    user.sees("Busy")
    user.send("Mine", "Alt+Enter")
    expect(other.queue).to_contain_text("Mine")
    user.send("/later Theirs")
    expect(other.queue.get_by_role("listitem")).to_have_text(["Follow-upMine", "ExtensionTheirs"])
    gate.release()
    other.sees("Echo: Theirs")
    expect(other.queue).to_have_count(0)


def test_in_approval_mode_a_command_runs_only_after_a_yes(user, model, project):
    user.ask_before_commands()
    turns = [Turn(tools=[("bash", {"command": f"touch {name}"})]) for name in ("no", "yes")]
    user.send(model.script(*turns, Turn(say="Finished")))
    for name in ("no", "yes"):
        expect(user.page.get_by_role("form")).to_contain_text(f"touch {name}")
        user.button(name.title()).click()
    user.sees("Finished")
    assert [path.name for path in project.iterdir()] == ["yes"]


def test_a_double_click_does_not_answer_the_next_question(user, model, project):
    user.ask_before_commands()
    calls = [("bash", {"command": f"touch {name}"}) for name in ("one", "two")]
    user.send(model.script(Turn(tools=calls), Turn(say="Finished")))
    user.button("Yes").click()
    expect(user.page.get_by_role("form")).to_contain_text("touch two")
    user.button("Yes").dispatch_event("click", {"detail": 2})
    user.button("No").click()
    user.sees("Finished")
    assert [path.name for path in project.iterdir()] == ["one"]


def test_a_call_that_waits_for_approval_says_so_and_is_timed_from_the_yes(user, model, project):
    user.page.clock.install()
    user.ask_before_commands()
    held = "until [ -e go ]; do sleep 0.02; done"
    calls = [("bash", {"command": command}) for command in (held, "touch never")]
    user.send(model.script(Turn(tools=calls), Turn(say="Finished")))
    facts = user.page.locator(".tool-facts")
    expect(facts).to_have_text(["waiting for you"] * 2)
    expect(user.conversation.locator(".spin")).to_have_count(0)
    user.page.clock.set_system_time(datetime.now(UTC) + timedelta(hours=1))
    user.button("Yes").click()
    expect(user.page.get_by_role("form")).to_contain_text("touch never")
    expect(facts).to_have_text(["waiting for you"] * 2)
    user.button("No").click()
    expect(facts).to_have_text([re.compile(r"^\d+ s$"), "not allowed"])
    (project / "go").touch()
    user.sees("2 tool calls · 1 not allowed")


def test_a_change_to_a_file_is_asked_about_as_code_with_the_answers_in_sight(
    pibus, project, visit, model
):
    user = visit(pibus, **PHONE).start(project)
    user.ask_before_commands()
    write = ("write", {"path": "a.py", "content": 'say("one")\n' + "pass\n" * 200})
    edit = ("edit", {"path": "a.py", "edits": [{"oldText": '"one"', "newText": '"two"'}]})
    user.send(model.script(Turn(tools=[write]), Turn(tools=[edit]), Turn(say="Done")), "Alt+Enter")
    question = user.page.get_by_role("form")
    expect(question).to_contain_text('a.pysay("one")')
    expect(user.button("Yes")).to_be_in_viewport(ratio=1)
    user.page.set_viewport_size({"width": 568, "height": 320})
    expect(user.button("Stop")).to_be_in_viewport(ratio=1)
    user.page.set_viewport_size(PHONE["viewport"])
    user.button("Yes").tap()
    expect(question.locator(".removed, .added")).to_have_text(['"one"', '"two"'])
    user.button("Yes").click()  # a tap this soon would be the second of a double tap
    user.sees("Done")
    assert (project / "a.py").read_text().startswith('say("two")')


def test_typed_answers_reach_an_extension_and_its_text_the_composer(pibus, project, visit):
    install_extension(pibus, project)
    (project / ".pi/extensions/form.js").write_text(_FORM)
    user = visit(pibus).start(project)
    user.send("/form ")
    user.page.get_by_role("textbox", name="Your name?").fill("Ada")
    user.button("Submit").click()
    editor = user.page.get_by_role("textbox", name="Your letter?")
    expect(editor).to_have_value("Dear Ada")
    editor.fill("Dear Ada,\nhello")
    user.page.reload()
    expect(editor).to_have_value("Dear Ada,\nhello")
    user.button("Submit").click()
    expect(user.composer).to_have_value("Dear Ada,\nhello")
