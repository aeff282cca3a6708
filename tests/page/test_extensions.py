"""pi's example extensions in the page."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.indexer.files import Session
from tests.page.user import PHONE
from tests.support.examples import QUESTIONS, install_examples
from tests.support.model import Gate, Turn


def test_a_questionnaire_is_answered_on_a_phone_across_a_reload(visit, pibus, project, model):
    install_examples(pibus, project, "questionnaire.ts", "custom-footer.ts")
    user = visit(pibus, **PHONE).start(project)
    user.submit("/footer")
    expect(user.page.locator(".dock > .drawn")).to_contain_text("scripted-thinker")
    prompt = model.script(Turn(tools=[("questionnaire", QUESTIONS)]), Turn(say="Good."))
    user.submit(prompt)
    user.expect_status("waiting")
    user.page.goto(f"{user.url}#/agents")
    row = user.page.locator(".agent").filter(has_text=project.name)
    expect(row.get_by_role("link", name="Answer in the session")).to_be_visible()
    expect(row.get_by_role("button", name="Close")).to_have_count(0)
    row.get_by_role("link", name="Answer in the session").tap()
    user.button("↓").tap()
    expect(user.panel).to_contain_text("> 2. Blue")
    user.page.reload()
    expect(user.panel).to_contain_text("> 2. Blue")
    expect(user.page.locator(".question")).to_have_count(0)
    lines = user.panel.locator(".drawn")
    user.until(lambda: lines.evaluate("box => box.scrollWidth <= box.clientWidth"))
    user.button("↓").tap()
    user.button("Enter").tap()
    user.page.get_by_label("Keys for the extension").focus()
    user.page.keyboard.insert_text("<b>青色</b>")
    expect(user.panel).to_contain_text("<b>青色</b>")
    user.page.keyboard.press("Enter")
    user.sees("Good.")
    assert "<b>青色</b>" in model.requests_for(prompt)[-1].body["messages"][-1]["content"]
    expect(user.panel).to_be_hidden()


def test_cards_plans_scripts_and_background_work(visit, pibus, project, model):
    examples = "todo.ts", "plan-mode", "subagent"
    install_examples(pibus, project, *examples, defaultTools=["+codemode"])
    (project / "note.txt").write_text("a note")
    (agents := project / ".pi" / "agents").mkdir()
    (agents / "scout.md").write_text("---\nname: scout\ndescription: Looks\n---\nLook around.")
    user, gate = visit(pibus).start(project), Gate()
    cards = user.page.locator(".tool")
    task = {"agent": "scout", "task": model.script(Turn(say="Nothing to see."))}
    calls = [
        ("todo", {"action": "add", "text": "Buy <i>milk</i>"}),
        ("subagent", task | {"agentScope": "project", "confirmProjectAgents": False}),
        ("codemode", {"code": 'return await tools.read({ path: "note.txt" });'}),
        ("job", {"command": "sleep 600"}),
    ]
    user.send(model.script(Turn(tools=calls), Turn(say="Done.", gate=gate)))
    expect(cards.nth(0).locator(".drawn")).to_contain_text("✓ Added #1 Buy <i>milk</i>")
    expect(cards.nth(1).locator(".drawn")).to_contain_text("Nothing to see.")
    expect(cards.nth(2).locator(".code").first).to_contain_text("await tools.read")
    expect(cards.nth(2).locator(".script-calls li")).to_have_text(re.compile("read.*note.txt"))
    expect(cards.nth(3).locator(".tool-arguments")).to_have_text("commandsleep 600")
    cards.nth(0).get_by_role("button", name="Plain view").click()
    expect(cards.nth(0).locator(".tool-arguments")).to_contain_text("Buy <i>milk</i>")
    gate.release()
    user.expect_status("background")
    user.send("/stamp today")
    expect(user.conversation.get_by_text("Stamped today")).to_be_in_viewport()

    user.send("/todos:1")  # plan-mode has one too
    expect(user.panel).to_contain_text("0/1 completed")
    expect(user.page.get_by_label("Keys for the extension")).to_be_focused()
    user.page.keyboard.press("Escape")
    expect(user.composer).to_be_focused()

    user.send("/plan")
    expect(user.page.locator(".statuses")).to_contain_text("plan")
    plan = "Plan:\n1. Read the whole note\n2. Answer the question"
    user.send(model.script(Turn(say=plan), Turn(say="Begun. [DONE:1]")))
    user.page.get_by_role("button", name="Execute the plan").click()
    expect(user.page.locator(".widget")).to_contain_text("Answer the question")
    user.expect_status("background")

    pibus.http.post("/api/agents/stop", json={"file": user.file}).raise_for_status()
    ended = user.conversation.get_by_text("Background work was ended with the agent")
    expect(ended).to_be_visible()
    user.send("again")
    user.sees("Echo: [EXECUTING PLAN")
    expect(ended).to_have_count(1)
    user.sees("• sleep 600")


def test_a_subagent_appears_under_its_parent_and_is_followed(user, pibus, project):
    user.chat("delegate")
    child = Session(pibus.sessions, project)
    child.path = Path(user.file).with_suffix("") / "run" / "session.jsonl"
    child.path.parent.mkdir(parents=True)
    child.chat("Count the wombats")
    user.sidebar.get_by_role("link", name="Count the wombats").click()
    user.page.reload()
    expect(user.sidebar.locator("li:has(.subagent)")).to_contain_text("Count the wombats")
    child.answer("Eleven.")
    child.save()
    user.sees("Eleven.")
    user.page.get_by_role("link", name="Open its parent").click()
    user.sees("Echo: delegate")
