"""`make screenshots`: the manual's pictures, of real pi working against the scripted model."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.page.user import DESKTOP, PHONE, User, launch
from tests.support.instance import Instance
from tests.support.model import Gate, Model, Turn
from tests.workspace.helpers import repository

_SOURCE = """\
from random import uniform


def delays(tries, base=0.5, cap=30):
    for n in range(tries):
        yield base * 2**n
"""
_TESTS = """\
from retry import delays

assert max(delays(12)) <= 30
print("\\033[32mok\\033[0m  delays stop at the cap")
"""
_ANSWER = """\
`delays` accepted a `cap` and never applied it, so the twelfth retry waited 17 minutes. \
It now waits **30 seconds** at most.
"""
_EARLIER = {
    "website": ["Make the pricing page responsive", "Translate the docs into Chinese"],
    "uploader": ["Resume interrupted uploads", "Profile the checksum step"],
}
_PROMPT = "Why do failed uploads hang for so long?"
_NEXT = "Add jitter, so that clients don't retry in step"


def _edit(old, new):
    return ("edit", {"path": "retry.py", "edits": [{"oldText": old, "newText": new}]})


def _turns(gate):
    check = ("bash", {"command": "python3 -B test_retry.py"})
    return [
        Turn(think="The retry schedule is the suspect.", tools=[("read", {"path": "retry.py"})]),
        Turn(tools=[_edit("base * 2**n", "min(cap, base * 2**n)")], delay=2),
        Turn(tools=[check]),
        Turn(say=_ANSWER, prompt_tokens=21_000),
        Turn(tools=[_edit("yield min", "yield uniform(0.5, 1) * min")]),
        Turn(tools=[check], prompt_tokens=46_000),
        Turn(say="Each wait is now between half and all of its delay, so a crowd of", gate=gate),
    ]


def _several_tasks(desk, model, project):
    """Ends in the inbox, with a task that asks, one that is done and one at work."""

    def begin(name, prompt, *turns, asks=False):
        left = iter(turns)
        model.unscripted = lambda _: next(left)
        desk.start(project).button("In a new worktree…").click()
        desk.page.get_by_label("Name", exact=True).fill(name)
        desk.button("Create").click()
        expect(desk.page.get_by_title(f"Branch {name},")).to_be_visible()
        if asks:
            desk.ask_before_commands()
        desk.send(prompt)

    desk.button("Close the panel").click()
    desk.choose("Session menu", "End the agent")
    repository(project, {})
    install = Turn(tools=[("bash", {"command": "pip install --upgrade httpx"})])
    begin("httpx", "Move from requests to httpx", install, asks=True)
    desk.expect_status("waiting")
    begin("progress", "Show progress while uploading", Turn(think="First the", gate=Gate(at=2)))
    desk.sees("Thinking")
    logged = _edit("        yield", '        print(f"Attempt {n + 1} of {tries}")\n        yield')
    done = Turn(say="Each retry now prints its number, as in “Attempt 3 of 12”.", gate=Gate(at=1))
    begin("logging", "Log each retry", Turn(tools=[logged]), done)
    desk.sees("Each")
    desk.sidebar.get_by_role("link", name="Inbox").click()
    done.gate.release()
    expect(desk.page.get_by_text("1 file changed, +1")).to_be_visible()
    expect(desk.button("Yes")).to_be_visible()


def take(folder):
    gate = Gate(at=99)
    with tempfile.TemporaryDirectory() as name, Model() as model, sync_playwright() as playwright:
        browser = launch(playwright)
        with Instance(name, model) as pibus:
            desk = User(browser.new_context(**DESKTOP, device_scale_factor=2), pibus).sign_in()
            for project_name, prompts in _EARLIER.items():
                project = pibus.folder / project_name
                project.mkdir()
                for prompt in prompts:
                    desk.start(project).chat(prompt)
            (project / "retry.py").write_text(_SOURCE)
            (project / "test_retry.py").write_text(_TESTS)
            turns = iter(_turns(gate))
            model.unscripted = lambda _: next(turns)
            desk.start(project).send(_PROMPT)
            desk.sees("at most")
            desk.expect_status("ready")
            desk.send(_NEXT)
            desk.sees("a crowd of")
            desk.send("Then update the changelog", "Alt+Enter")
            expect(desk.queue).to_contain_text("Follow-up")
            dark = browser.new_context(**PHONE, device_scale_factor=2, color_scheme="dark")
            phone = User(dark, pibus).sign_in().open(desk.file)
            for device, user in (("desktop", desk), ("phone", phone)):
                user.page.reload()
                user.sees("a crowd of")
                user.page.wait_for_load_state("networkidle")
                user.page.screenshot(path=folder / f"{device}.png", animations="disabled")
            gate.release()
            model.unscripted = lambda _: Turn(say="The changelog already has it.")
            desk.sees("already has it")
            desk.button("retry.py").first.click()
            expect(desk.page.locator(".diff-line.added")).to_be_visible()
            desk.page.screenshot(path=folder / "review.png", animations="disabled")
            _several_tasks(desk, model, project)
            desk.page.screenshot(path=folder / "tasks.png", animations="disabled")


if __name__ == "__main__":
    take(Path(sys.argv[1]))
