from playwright.sync_api import expect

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
    toggle = user.button("Ask before commands and edits")
    expect(toggle).to_have_attribute("aria-pressed", "false")
    toggle.click()
    expect(toggle).to_have_attribute("aria-pressed", "true")
    turns = [Turn(tools=[("bash", {"command": f"touch {name}"})]) for name in ("no", "yes")]
    user.send(model.script(*turns, Turn(say="Finished")))
    for name in ("no", "yes"):
        expect(user.page.get_by_role("form")).to_contain_text(f"touch {name}")
        user.button(name.title()).click()
    user.sees("Finished")
    assert [path.name for path in project.iterdir()] == ["yes"]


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
    user.button("Submit").click()
    expect(user.composer).to_have_value("Dear Ada,\nhello")
