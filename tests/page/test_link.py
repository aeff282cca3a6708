"""One session in a terminal and on a phone."""

import json
import shlex
from pathlib import Path

from playwright.sync_api import expect

from tests.page.user import PHONE
from tests.support.examples import QUESTIONS, install_examples
from tests.support.model import Gate, Turn
from tests.support.runs import HALF
from tests.support.terminal import PiTerminal
from tests.support.waiting import until_sync


def test_terminal_phone_and_terminal_again_are_one_conversation(start_pibus, model, visit, request):
    def open_terminal(*arguments, **options):
        terminal = PiTerminal(pibus, pibus.project, *arguments, **options)
        request.addfinalizer(terminal.hang_up)
        return terminal

    def chat(text):
        phone.composer.fill(text)
        phone.button("Send").tap()
        phone.sees(f"Echo: {text}")
        phone.expect_status("ready")

    pibus, gate = start_pibus(), Gate(at=1)
    tool = Turn(tools=[("read", {"path": "missing"})])
    unlinked = open_terminal(first := model.script(tool, Turn(say="Not linked", gate=gate)))
    until_sync(gate.reached)
    (file,) = map(str, pibus.sessions.glob("*/*.jsonl"))
    phone = visit(pibus, **PHONE).open(file)
    expect(phone.page.get_by_text("A terminal seems to be working")).to_be_visible()
    phone.button("Install the link").click()
    until_sync(lambda: "is installed" in pibus.run("link", "status").stdout)
    gate.release()
    phone.sees("Not linked")
    unlinked.hang_up()

    chat("on the phone")
    phone.choose("Session menu", "Continue in a terminal")
    shown = phone.page.get_by_role("textbox", name="Command")
    expect(shown).not_to_be_empty()
    command = shown.input_value()
    assert shlex.split(command)[-2:] == ["--session", file]
    phone.page.keyboard.press("Escape")
    terminal = open_terminal(command=["sh", "-c", command.replace("&& ", "&& exec ")])
    expect(phone.page.get_by_role("img", name="In a terminal")).to_be_visible()
    chat("from the phone, into the terminal")
    until_sync(lambda: "Echo: from the phone" in terminal.text)

    terminal.type(last := model.script(Turn(words=10, gate=Gate(at=5))))
    phone.sees(HALF)
    phone.expect_status("working")
    terminal.hang_up()
    phone.sees("The terminal was closed during the run.")
    phone.button("Continue").click()
    phone.sees("Echo: Continue")
    *asked, cut_off, _ = model.requests[-1].user_texts
    assert asked == [first, "on the phone", "from the phone, into the terminal", last]
    assert HALF in cut_off
    entries = [json.loads(line) for line in Path(file).read_text().splitlines()[1:]]
    assert [entry["parentId"] for entry in entries[1:]] == [entry["id"] for entry in entries[:-1]]

    pibus.run("link", "uninstall")
    install_examples(pibus, pibus.project, "questionnaire.ts")
    terminal = open_terminal("pi", "--session", file, command=pibus.command)
    expect(phone.page.get_by_role("img", name="In a terminal")).to_be_visible()
    terminal.type(model.script(Turn(tools=[("questionnaire", QUESTIONS)])))
    phone.expect_status("waiting")
    expect(panel := phone.page.get_by_text("panel is open in the terminal")).to_have_count(1)
    inbox = visit(pibus)
    inbox.page.goto(f"{inbox.url}#/agents")
    expect(inbox.page.locator(".agent")).to_contain_text("In a terminal")
    expect(inbox.page.locator(".agent .stop")).to_have_count(0)
    terminal.hang_up()
    phone.expect_status("interrupted")
    expect(panel).to_have_count(0)
    terminal = open_terminal("pi", "--session", file, command=pibus.command)
    expect(phone.page.get_by_role("img", name="In a terminal")).to_be_visible()
    terminal.type("/new")
    phone.until(lambda: phone.file != file)
    chat("followed")
    until_sync(lambda: "Echo: followed" in terminal.text)
