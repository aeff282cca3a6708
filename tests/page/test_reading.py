import json
import re

from playwright.sync_api import expect

from tests.page.saved import IMAGE, Saved, text
from tests.support.model import Gate, Turn

RICH = r"""| Name | Size |
|---|--:|
| one | 1 |

- outer
  1. inner
- [x] done

It costs $5 or $6, and $e^{i\pi} = -1$.

```python
def twice(n):
    return 2 * n
```

```mermaid
graph LR; Start --> Finish
```
"""

HOSTILE = (
    "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'> "
    "[link](javascript:window.ran=1) \x1b]8;;javascript:1\x07escaped\x1b]8;;\x07\x1b[2J"
)


def test_markdown_code_maths_and_diagrams_are_drawn_and_copied(pibus, project, visit):
    user = visit(pibus, permissions=["clipboard-read", "clipboard-write"])
    user.open(Saved(pibus, project).turn("Show me", RICH).write())
    expect(user.answers.get_by_role("cell")).to_have_text(["one", "1"])
    expect(user.answers.locator("ul ol li")).to_have_text("inner")
    expect(user.answers.get_by_role("checkbox")).to_be_checked()
    expect(user.answers.locator(".hljs-keyword")).to_have_text(["def", "return"])
    expect(user.answers.locator(".katex")).to_have_count(1)
    user.sees("It costs $5 or $6")
    diagram = user.answers.get_by_role("img", name="Diagram")
    expect(diagram).to_have_attribute("src", re.compile("Finish"))
    expect(diagram).not_to_have_js_property("naturalWidth", 0)
    # Mermaid's own style sheet is refused while it measures; the image has it.
    user.faults[:] = [fault for fault in user.faults if "inline style" not in fault]

    user.answers.get_by_role("button", name="Copy").first.click()
    expect(user.button("Copied")).to_be_visible()
    assert user.page.evaluate("navigator.clipboard.readText()").startswith("def twice(n):\n")
    user.button("Copy the answer").click()
    expect(user.page.locator(".totals").get_by_label("Copied")).to_be_visible()
    assert user.page.evaluate("navigator.clipboard.readText()") == RICH


def test_tools_get_their_own_cards_and_fold_when_the_work_is_done(user, model, project):
    edit = {"path": "a.py", "edits": [{"oldText": "one", "newText": "two"}]}
    command = r"printf '\033[31mred\033[0m\n'; until [ -e go ]; do sleep 0.02; done; exit 3"
    calls = [
        ("write", {"path": "a.py", "content": "print('one')\n"}),
        ("edit", edit),
        ("read", {"path": "a.py"}),
        ("bash", {"command": command}),
    ]
    user.send(model.script(*(Turn(tools=[call]) for call in calls), Turn(say="All done")))
    expect(user.page.locator(".output .ansi-red")).to_have_text("red")
    expect(user.page.locator(".diff .removed")).to_have_text("print('one')")
    expect(user.page.locator(".diff .added b")).to_have_text("two")
    (project / "go").touch()
    user.expect_status("ready")
    expect(user.page.locator(".tool")).to_have_count(0)
    user.page.get_by_role("button", name="4 tool calls · 1 failed · 2 files changed").click()
    expect(user.page.locator(".tool .error")).to_have_text("exit 3")
    user.page.get_by_role("button", name="Read a.py").click()
    user.sees("print('two')")
    expect(user.page.locator(".totals")).to_contain_text(re.compile(r"a\.py.*tokens · \$"))


def test_what_models_tools_and_files_say_is_inert_and_fetches_nothing(pibus, project, visit):
    picture = f"{pibus.url}/beacon.png"
    saved = Saved(pibus, project).say("user", text(HOSTILE))
    saved.tool("bash", {"command": HOSTILE}, text(HOSTILE))
    saved.tool(HOSTILE, {"path": HOSTILE}, text(HOSTILE), IMAGE | {"data": "", "url": picture})
    saved.answer(text(f"{HOSTILE}\n\n![chart]({picture}) $\\href{{javascript:1}}{{x}}$"))
    user = visit(pibus)
    requests = []
    user.context.on("request", lambda request: requests.append(request.url))
    user.open(saved.write())
    user.page.get_by_role("button", name="2 tool calls").click()
    for card in range(2):
        user.page.locator(".tool > .fold-head").nth(card).click()
    expect(user.page.locator(".katex")).to_be_visible()
    for place in (user.prompts, user.answers, user.page.locator(".output").first, user.sidebar):
        expect(place).to_contain_text("<script>window.ran = 1</script>")
    assert "\x1b" not in user.page.locator("body").text_content()
    expect(user.page.locator("[href^=javascript], [onerror], body script")).to_have_count(0)
    assert user.page.evaluate("window.ran") is None
    assert picture not in requests
    with user.context.expect_event("request", lambda request: request.url == picture):
        user.page.get_by_role("link", name="chart").click()


def test_large_results_and_images_load_when_opened_and_oddities_are_named(pibus, project, visit):
    saved = Saved(pibus, project).say("user", text("Look"))
    saved.tool("read", {"path": "big.txt"}, text("line\n" * 5000 + "the very end"))
    saved.tool("read", {"path": "dot.png"}, IMAGE).answer(text("Seen"))
    saved.lines.append("{torn")
    saved.add("compaction", summary="The gist", tokensBefore=9000, firstKeptEntryId=saved.leaf)
    saved.say("oracle", text("An unknown role")).add("mystery").turn("Go on", "Going")
    user = visit(pibus).open(saved.write())
    user.sees("An unknown role")
    expect(user.page.get_by_text("1 line of this session's file could not be read")).to_be_visible()
    user.page.get_by_role("button", name="Earlier messages were summarized").click()
    user.sees("The gist")
    user.page.get_by_role("button", name="2 tool calls").click()
    user.page.get_by_role("button", name="Read dot.png").click()
    expect(user.page.get_by_alt_text("Enlarge the image")).to_have_js_property("naturalWidth", 192)
    user.page.get_by_role("button", name="Read big.txt").click()
    expect(user.conversation).not_to_contain_text("the very end")
    user.page.get_by_role("button", name="Show all").click()
    user.sees("the very end")


def test_a_long_word_in_a_programs_output_wraps(user):
    user.send("!printf '%0500d' 7")
    output = user.page.locator(".output")
    expect(output).to_contain_text("007")
    user.expect_status("ready")
    user.until(lambda: output.evaluate("it => it.clientWidth && it.scrollWidth <= it.clientWidth"))


def test_a_session_is_exported_in_three_formats(pibus, project, visit):
    user = visit(pibus).open(Saved(pibus, project).turn("Export me", "As you wish").write())
    saved = {}
    for name in ("HTML", "Markdown", "JSONL"):
        with user.page.expect_download() as download:
            user.choose("Session menu", f"Export as {name}")
        saved[download.value.suggested_filename] = download.value.path().read_text()
    assert saved["Export me.html"].lower().startswith("<!doctype html")
    assert "As you wish" in saved["Export me.md"]
    assert json.loads(saved["Export me.jsonl"].split("\n")[0])["cwd"] == str(project)


def test_a_long_session_is_paged_under_a_steady_eye(pibus, project, visit):
    saved = Saved(pibus, project)
    for n in range(1000):
        saved.turn(f"Question {n}.", f"Answer {n}. " + "More words. " * (n % 7 * 12))
    user = visit(pibus).open(saved.write())
    expect(user.answers.last).to_contain_text("Answer 999.")
    expect(user.answers.last).to_be_in_viewport()
    expect(user.page.locator(".rail [aria-current]")).to_have_accessible_name("Question 999.")

    held = []
    user.page.route(re.compile("before="), lambda route: held.append(route))
    user.conversation.hover()
    user.page.mouse.wheel(0, -100_000)
    eye = user.prompts.filter(has_text="Question 901.")
    user.until(lambda: held)
    user.conversation.evaluate("scroller => scroller.scrollTo(0, 0)")
    before = user.resting_place(eye)
    held[0].continue_()
    user.page.unroute(re.compile("before="))
    user.until(lambda: user.conversation.evaluate("scroller => scroller.scrollTop") > 1000)
    assert abs(user.resting_place(eye) - before) <= 1

    user.button("Go to the top").click()
    expect(user.prompts.first).to_have_text("Question 0.")
    user.page.get_by_role("navigation", name="Turns").get_by_label("Question 512.").click()
    expect(user.prompts.filter(has_text="Question 512.")).to_be_in_viewport()
    assert user.page.locator("*").count() < 1500
    user.button("Go to the bottom").click()
    expect(user.answers.filter(has_text="Answer 999.")).to_be_in_viewport()


def test_the_prompt_rises_the_answer_is_followed_and_a_reader_is_left_alone(user, model):
    user.chat("An earlier turn")
    gates = [Gate(at) for at in (1, 60, 120)]
    lines = "".join(f"line{n}\n\n" for n in range(180))
    look = Turn(tools=[("bash", {"command": "echo looked"})])
    user.send(model.script(look, Turn(say=lines, gate=gates)))
    user.sees("line0")
    assert user.resting_place(user.prompts.last) < 120
    gates[0].release()
    expect(user.page.get_by_text("line59")).to_be_in_viewport()

    user.conversation.hover()
    user.page.mouse.wheel(0, -600)
    expect(user.button("Go to the bottom")).to_be_visible()
    eye = user.page.get_by_text("line30", exact=True)
    before = user.resting_place(eye)
    for gate in gates:
        gate.release()
    user.expect_status("ready")
    assert user.resting_place(eye) == before
    user.button("Go to the bottom").click()
    expect(user.page.get_by_text("line179")).to_be_in_viewport()


# No async clipboard, as on plain http, and Safari's rule that a copy needs a selection.
_LIKE_AN_IPHONE = """
  window.board = navigator.clipboard;
  delete Navigator.prototype.clipboard;
  const run = document.execCommand.bind(document);
  document.execCommand = (name) => !window.forbidden && !getSelection().isCollapsed && run(name);
"""


def test_without_the_clipboard_api_copy_works_or_says_that_it_did_not(pibus, project, visit):
    user = visit(pibus, permissions=["clipboard-read", "clipboard-write"])
    user.page.add_init_script(_LIKE_AN_IPHONE)
    user.open(Saved(pibus, project).turn("Hello", "Two\n\n  lines").write())
    user.send("/copy")
    expect(user.page.get_by_text("Copied")).to_be_visible()
    assert user.page.evaluate("board.readText()") == "Two\n\n  lines"
    user.page.keyboard.type("typing on")
    expect(user.composer).to_have_value("typing on")
    user.page.evaluate("window.forbidden = true")
    user.button("Copy the answer").click()
    expect(user.page.get_by_text("did not let the page copy")).to_be_visible()
    expect(user.button("Copied")).to_have_count(0)
