import gzip
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.saved import Saved, text
from tests.page.user import PHONE
from tests.support.model import Gate, Turn

_GATEWAY = Path(__file__).parents[2] / "services/gateway"
_ANSWER = (
    "## Plan\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```js\nconst a = 'b'; // c\n```\n\n- [ ] todo"
)
_COLOURS_AT_REST = "() => !document.getAnimations().some((it) => it instanceof CSSTransition)"


def serious_faults(user):
    user.page.wait_for_function(_COLOURS_AT_REST)
    user.page.evaluate((_GATEWAY / "web/node_modules/axe-core/axe.min.js").read_text())
    found = user.page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")
    serious = [v for v in found["violations"] if v["impact"] in ("serious", "critical")]
    return [(v["id"], node["html"], node["failureSummary"]) for v in serious for node in v["nodes"]]


@pytest.mark.parametrize("device", [{"color_scheme": "light"}, PHONE | {"color_scheme": "dark"}])
def test_axe_finds_nothing_serious(pibus, project, visit, device):
    saved = Saved(pibus, project).turn("One", "1").turn("Two", "2").say("user", text("Three"))
    saved.tool("edit", {"path": "a", "oldText": "x y", "newText": "x z"}, text("ok"))
    user = visit(pibus, **device).open(saved.answer(text(_ANSWER)).write())
    user.page.get_by_role("button", name="1 tool call").click()
    user.page.get_by_role("button", name="Edit a").click()
    user.composer.fill("/")
    expect(user.page.get_by_role("option").first).to_be_visible()
    assert serious_faults(user) == []
    user.composer.fill("")
    user.button("Session menu").click()
    expect(user.page.get_by_role("menu")).to_be_visible()
    assert serious_faults(user) == []
    user.page.keyboard.press("Escape")
    user.page.keyboard.press("ControlOrMeta+k")
    expect(user.page.get_by_role("option").first).to_be_visible()
    assert serious_faults(user) == []


def test_the_keyboard_alone_changes_theme_and_language_and_they_are_remembered(user):
    keys, root = user.page.keyboard, user.page.locator("html")
    expect(user.composer).to_be_focused()
    user.button("Settings").press("Enter")
    expect(user.page.get_by_role("menu")).to_be_focused()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    expect(root).to_have_attribute("data-theme", "dark")
    keys.press("ControlOrMeta+i")
    expect(user.composer).to_be_focused()
    keys.press("ControlOrMeta+k")
    expect(user.page.get_by_role("combobox")).to_be_focused()
    keys.press("Escape")
    expect(user.composer).to_be_focused()
    keys.press("ControlOrMeta+k")
    expect(user.page.get_by_role("combobox")).to_be_focused()
    keys.type("简体中文")
    keys.press("Enter")
    expect(user.button("新对话")).to_be_visible()
    user.page.reload()
    expect(root).to_have_attribute("lang", "zh-CN")
    expect(root).to_have_attribute("data-theme", "dark")


def test_on_a_phone_stop_and_the_composer_stay_in_sight(pibus, project, visit, model):
    user = visit(pibus, **PHONE).start(project)
    wide = f"```\n{'wide ' * 80}\n```\n\n{'x' * 300}\n\n" + "line\n\n" * 40
    user.composer.fill(model.script(Turn(say=wide, gate=Gate(at=999)), text="Pocket"))
    user.button("Send").tap()
    user.sees("line")
    user.composer.fill("Two")
    user.composer.press("Enter")
    expect(user.composer).to_have_value("Two\n")
    user.page.set_viewport_size({"width": 390, "height": 420})  # as under a keyboard
    for name in ("Stop", "Steer", "Follow-up", "Show the sidebar"):
        expect(user.button(name)).to_be_in_viewport(ratio=1)
    expect(user.page.get_by_text("line", exact=True).last).to_be_in_viewport()
    assert user.conversation.evaluate("it => it.scrollWidth <= innerWidth")
    user.button("Show the sidebar").tap()
    link = user.sidebar.get_by_role("link", name="Pocket")
    expect(link.get_by_role("img", name="Working")).to_be_visible()
    link.tap()
    expect(user.sidebar).to_have_count(0)
    user.button("Stop").tap()
    user.expect_status("ready")


def test_on_a_phone_a_panel_does_not_cover_the_next_session(pibus, project, visit):
    user = visit(pibus, **PHONE).open(Saved(pibus, project).turn("Aa", "Yes").write())
    user.send("/files ", "Control+Enter")
    expect(user.button("Close the panel")).to_be_visible()
    user.start(project)
    expect(user.button("Close the panel")).to_have_count(0)


def test_the_page_is_installable_and_its_first_script_is_small(user):
    tools = user.context.new_cdp_session(user.page)
    manifest = tools.send("Page.getAppManifest")
    assert manifest["errors"] == []
    assert '"standalone"' in manifest["data"]
    static = _GATEWAY / "pibus_gateway/static"
    scripts = re.findall(r'assets/[^"]+\.js', (static / "index.html").read_text())
    assert 0 < sum(len(gzip.compress((static / name).read_bytes())) for name in scripts) <= 200_000
