"""The approval question shows all that will happen."""

from playwright.sync_api import expect

from tests.page.user import PHONE
from tests.support.model import Turn, text_of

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


def test_always_holds_for_a_command_or_a_tool_in_one_session_and_instead_steers(
    user, pibus, project, model
):
    def run(*commands):
        turns = [Turn(tools=[("bash", {"command": command})]) for command in commands]
        user.send(prompt := model.script(*turns, Turn(say=f"Ran {commands[-1]}")))
        return prompt

    question = user.page.get_by_role("form")
    user.ask_before_commands()
    prompt = run("echo 1 >> log", "echo 1 >> log", "echo 1 >> log; touch more")
    user.choose("Other answers", "Always allow this command in this session")
    expect(question).to_contain_text("touch more")
    user.choose("Other answers", "No, do this instead…")
    user.page.get_by_role("dialog").get_by_role("textbox").fill("Use 另一个 way")
    user.page.get_by_role("dialog").get_by_role("button", name="Send").click()
    user.sees("Ran echo")
    assert (project / "log").read_text() == "1\n1\n"
    *_, declined, instead = model.requests_for(prompt)[3].messages
    assert (declined["role"], text_of(instead)) == ("tool", "Use 另一个 way")

    run("touch a", "touch b")
    user.choose("Other answers", "Always allow bash in this session")
    user.sees("Ran touch b")
    user.expect_status("ready")
    pibus.http.post("/api/agents/stop", json={"file": user.file}).raise_for_status()
    run("touch c")
    user.sees("Ran touch c")
    user.expect_status("ready")
    file = user.file
    user.send("/clone")
    user.until(lambda: user.file != file)
    run("touch never")
    user.button("No").click()
    user.sees("Ran touch never")
    assert sorted(path.name for path in project.iterdir()) == ["a", "b", "c", "log"]
