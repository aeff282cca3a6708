"""The approval question shows all that will happen."""

from playwright.sync_api import expect

from tests.page.user import PHONE
from tests.support.model import Turn

LANDSCAPE = PHONE | {"viewport": {"width": 740, "height": 340}}


def test_nothing_that_will_run_is_hidden_even_on_a_phone_on_its_side(pibus, project, visit, model):
    (project / "a.py").write_text("old\n")
    command = "ls \x1b]0;; touch one\x07" + "\n" * 41 + "touch \u202etwo"
    edit = {"path": "a.py", "edits": [{"oldText": "old", "newText": "new\x1b[8m\u2066"}]}
    calls = [
        ("bash", {"command": command}),
        ("edit", edit),
        ("write", {"path": "b\u200b.py", "content": "x\rhidden"}),
        ("bash", {"command": ":\n" * 60 + "touch last"}),
    ]
    user = visit(pibus, **LANDSCAPE).start(project)
    user.ask_before_commands()
    user.composer.fill(model.script(Turn(tools=calls), Turn(say="Finished")))
    user.button("Send").click()
    question = user.page.get_by_role("form")
    for part, shown in (
        (".question-text", "ls ⟦ESC⟧]0;; touch one⟦U+0007⟧\n⟦↵ × 40⟧\ntouch ⟦U+202E⟧two"),
        (".diff .added", "new⟦ESC⟧[8m⟦U+2066⟧"),
        (".question-path, .code", ["b⟦U+200B⟧.py", "x⟦CR⟧hidden"]),
        (".tag", "There is more: scroll to read it all"),
    ):
        expect(question.locator(part)).to_have_text(shown)
        for answer in ("Yes", "No", "Stop"):
            expect(user.button(answer)).to_be_in_viewport(ratio=1)
        user.button("No").click()
    user.sees("Finished")
    user.page.reload()
    user.page.get_by_role("button", name="4 tool calls").click()
    expect(user.page.locator(".tool-facts", has_text="not allowed")).to_have_count(4)
    assert [path.name for path in project.iterdir()] == ["a.py"]
