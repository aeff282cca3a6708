"""Where a search leads, and what the page does while another branch is on screen."""

from pathlib import Path

from playwright.sync_api import expect

from tests.page.saved import Saved, text

# The first marked match is what a click at its place would reach.
_MATCH_IN_SIGHT = """(words) => {
  const [range] = CSS.highlights.get("hit") ?? [];
  const box = range?.getClientRects()[0];
  const there = box && document.elementFromPoint(box.left + 2, box.top + box.height / 2);
  return there?.contains(range.startContainer) && String(range).replace(/\\s+/g, " ") === words;
}"""
FILLER = "".join(f"filler line {n} of a long text\n" for n in range(1100))


def search(user, words):
    user.page.keyboard.press("Control+k")
    user.page.get_by_label("Only this session").check()
    user.page.get_by_label("Include tool output").check()
    user.page.get_by_role("combobox").fill(words)
    return user.page.get_by_role("option").filter(has=user.page.locator("mark"))


def wait_indexed(user, words):
    query = {"q": words, "file": user.file}
    user.until(lambda: user.server.http.get("/api/search", params=query).json().get("hits"))


def test_the_match_itself_is_in_sight_and_marked_wherever_it_hides(pibus, project, visit):
    short = FILLER[:6000]
    saved = Saved(pibus, project)
    attached = f'<file name="a.txt">\n{FILLER}in a file\n</file>'
    saved.say("user", text(f"{short}in a\nprompt\n{short}\n\n{attached}"))
    saved.tool("bash", {"command": "make"}, text(f"{FILLER}in the output\n{short}"))
    edit = {"oldText": "x", "newText": f"{FILLER[:12_000]}in an edit"}
    saved.tool("edit", {"path": "a.txt", "edits": [edit]}, text("ok"))
    code = f"```python\n{short}{'x = 1; ' * 60}return found(42)\n{short}\n```"
    thought = {"type": "thinking", "thinking": f"{short}in a thought\n{short}"}
    saved.answer(thought, text(f"Some **bold** claim\n\n{code}")).turn("Last", "The end")
    user = visit(pibus).open(saved.write())
    wait_indexed(user, "The end")
    places = ("in a prompt", "in a file", "in the output", "in an edit", "in a thought")
    for words in (*places, "return found(42)", "bold** claim"):
        search(user, words).click()
        user.page.wait_for_function(_MATCH_IN_SIGHT, arg=words.replace("*", ""))

    hit = search(user, "claim Some")
    expect(user.page.get_by_text("With these words in any order")).to_be_visible()
    hit.click()
    user.page.wait_for_function(_MATCH_IN_SIGHT, arg="Some")


def test_a_turn_that_a_terminal_passes_by_is_announced_and_used_when_on_screen(
    pibus, project, visit, model
):
    saved = Saved(pibus, project).turn("The root", "Rooted")
    user = visit(pibus).open(saved.write())
    user.chat("From the page")
    # A terminal that was left open goes on from the last entry that it knows.
    known = len(saved.lines)
    saved.turn("From the terminal", "Typed there")
    with saved.file.open("a") as file:
        file.writelines(f"{line}\n" for line in saved.lines[known:])
    expect(user.prompts).to_have_text(["The root", "From the terminal"])
    expect(user.button("Show them")).to_be_visible()
    user.page.reload()
    user.button("Show them").click()
    expect(user.prompts).to_have_text(["The root", "From the page"])

    user.button("Session tree").click()
    lines = ["The root", "Rooted", "From the page", "Echo: From the page", "From the terminal"]
    expect(user.page.locator(".tree-line")).to_have_text([*lines, "Typed therecurrent"])

    with user.page.expect_download() as download:
        user.choose("Session menu", "Export as Markdown")
    exported = Path(download.value.path()).read_text()
    assert "From the page" in exported
    assert "From the terminal" not in exported
    for item in ("Export as HTML", "Clone"):
        user.choose("Session menu", item)
        expect(user.page.get_by_role("dialog")).to_contain_text("You are reading another branch")
        user.button("Cancel").click()

    user.chat("A reply")
    assert model.requests[-1].user_texts == ["The root", "From the page", "A reply"]
