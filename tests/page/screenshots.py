"""`make screenshots`: the README's pictures, of real pi working against the scripted model."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.page.user import DESKTOP, PHONE, User, launch
from tests.support.instance import Instance
from tests.support.model import Gate, Model, Turn

_SOURCE = """\
def delays(attempts, base=0.5, cap=30):
    \"\"\"Seconds to wait before each retry.\"\"\"
    return [base * 2**n for n in range(attempts)]
"""
_TESTS = """\
from retry import delays

assert delays(3) == [0.5, 1, 2]
print("\\033[32mok\\033[0m  delays double")
assert max(delays(12)) == 30, "the cap is ignored"
print("\\033[32mok\\033[0m  delays stop at the cap")
"""
_ANSWER = """\
`delays` accepted a `cap` and never applied it, so the twelfth retry waited 17 minutes.

| Attempt | Before | After |
|---|--:|--:|
| 6 | 16 s | 16 s |
| 12 | 1,024 s | **30 s** |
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
    jitter = "\n\ndef jittered(delay):\n    return delay * uniform(0.5, 1)\n"
    return [
        Turn(think="The retry schedule is the suspect.", tools=[("read", {"path": "retry.py"})]),
        Turn(tools=[_edit("base * 2**n", "min(cap, base * 2**n)")], delay=2),
        Turn(tools=[check]),
        Turn(say=_ANSWER, prompt_tokens=21_000),
        Turn(tools=[_edit("def delays", f"from random import uniform\n{jitter}\n\ndef delays")]),
        Turn(tools=[check], prompt_tokens=46_000),
        Turn(say="Each wait is now between half and all of its delay, so a crowd of", gate=gate),
    ]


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
            desk.sees("1,024")
            desk.expect_status("ready")
            desk.send(_NEXT)
            desk.sees("a crowd of")
            desk.send("Then update the changelog", "Alt+Enter")
            expect(desk.queue).to_contain_text("Follow-up")
            desk.page.reload()
            dark = browser.new_context(**PHONE, device_scale_factor=2, color_scheme="dark")
            phone = User(dark, pibus).sign_in().open(desk.file)
            for device, user in (("desktop", desk), ("phone", phone)):
                user.sees("a crowd of")
                user.page.wait_for_load_state("networkidle")
                user.page.screenshot(path=folder / f"{device}.png", animations="disabled")


if __name__ == "__main__":
    take(Path(sys.argv[1]))
