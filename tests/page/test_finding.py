import subprocess

from playwright.sync_api import expect

from tests.page.saved import Saved, text
from tests.support.instance import PIBUS
from tests.support.waiting import until_sync


def test_sessions_appear_live_and_are_renamed_pinned_archived_and_undeleted(user, pibus, project):
    file = Saved(pibus, project).turn(f"Chores {project.name}", "Done").write()
    title = f"Chores {project.name}"

    def choose(item):
        user.sidebar.get_by_role("link", name=title).hover()
        user.choose(f"Options for {title}", item)

    choose("Rename")
    title = f"Errands {project.name}"
    user.page.get_by_role("textbox", name="Rename").fill(title)
    user.page.keyboard.press("Enter")
    link = user.sidebar.get_by_role("link", name=title)
    choose("Pin")
    expect(user.page.locator(".pinned")).to_contain_text(title)
    choose("Archive")
    expect(link).to_have_count(0)
    user.choose("Settings", "Archive and trash")
    user.page.get_by_role("listitem").filter(has_text=title).get_by_text("Unarchive").click()
    user.page.keyboard.press("Escape")
    link.click()
    choose("Delete")
    expect(link).to_have_count(0)
    assert not file.exists()
    user.page.get_by_role("status").get_by_text("Undo").last.click()
    user.sees("Done")
    assert user.file == str(file)

    trashed = user.page.get_by_role("list", name="Trash").get_by_role("listitem")
    for clicks, kept in ((["Restore"], True), (["Delete for good", "Really delete?"], False)):
        choose("Delete")
        expect(link).to_have_count(0)
        user.choose("Settings", "Archive and trash")
        for name in clicks:
            trashed.filter(has_text=title).get_by_role("button", name=name).click()
        expect(trashed.filter(has_text=title)).to_have_count(0)
        assert file.exists() == kept
        user.page.keyboard.press("Escape")
    assert title not in pibus.http.get("/api/trash").text


def test_search_lands_on_a_hit_deep_inside_folded_work(user, pibus, project):
    saved = Saved(pibus, project)
    for n in range(400):
        saved.say("user", text(f"Question {n}"))
        saved.tool("bash", {"command": "grep 针眼 haystack" if n == 77 else "true"}, text("ok"))
        saved.answer(text(f"Answer {n}"))
    saved.write()
    user.until(lambda: pibus.http.get("/api/search", params={"q": "针眼"}).json()["hits"])
    user.page.keyboard.press("ControlOrMeta+k")
    user.page.get_by_role("combobox").fill("针眼")
    expect(user.page.get_by_role("option").locator("mark")).to_have_text("针眼")
    user.page.keyboard.press("Enter")
    expect(user.page.get_by_text("grep 针眼 haystack")).to_be_in_viewport()
    user.page.wait_for_function("() => CSS.highlights.get('hit')?.size")
    user.chat("Back at the end")
    expect(user.answers.last).to_be_in_viewport()


def test_an_early_enter_waits_for_the_hits_of_what_is_typed(user, pibus, project):
    zebra, okapi = (f"{name}{project.name}" for name in ("zebra", "okapi"))
    for word in (zebra, okapi):
        Saved(pibus, project).turn("Animals", word).write()
    expect(user.sidebar.get_by_text("Animals")).to_have_count(2)
    user.page.keyboard.press("Control+k")
    field = user.page.get_by_role("combobox")
    field.fill(zebra)
    expect(user.page.locator(".option mark")).to_have_text(zebra)
    field.fill(okapi)
    field.press("Enter")
    user.sees(okapi)
    user.chat("More")
    assert "entry=" not in user.page.url


def test_search_that_is_first_opened_offline_loads_when_the_link_is_back(user):
    user.context.set_offline(True)
    user.page.keyboard.press("Control+k")
    expect(user.page.get_by_text("A part of the page did not load")).to_be_visible()
    user.context.set_offline(False)
    expect(user.page.get_by_role("combobox")).to_be_visible()


def test_the_tree_is_edited_switched_forked_and_cloned(pibus, project, visit, model):
    saved = Saved(pibus, project).turn("The root", "Rooted").turn("Go left", "Went left")
    user = visit(pibus).open(saved.write())
    other = visit(pibus).open(saved.file)
    user.prompts.last.hover()
    user.button("Edit from here").last.click()
    expect(user.composer).to_have_value("Go left")
    user.chat("Go right")
    expect(other.prompts).to_have_text(["The root", "Go right"])
    assert model.requests[-1].user_texts == ["The root", "Go right"]

    user.button("Session tree").click()
    user.page.get_by_role("complementary").get_by_text("Go left").click()
    expect(user.prompts).to_have_text(["The root", "Go left"])
    user.button("Switch to it").click()
    expect(other.prompts).to_have_text(["The root", "Go left"])
    user.chat("Further left")
    assert model.requests[-1].user_texts == ["The root", "Go left", "Further left"]

    user.choose("Session menu", "Clone")
    user.until(lambda: user.file != str(saved.file))
    expect(user.prompts).to_have_count(3)
    user.prompts.nth(1).hover()
    user.button("Fork").nth(1).click()
    expect(user.composer).to_have_value("Go left")
    expect(user.prompts).to_have_text(["The root"])
    expect(other.prompts).to_have_count(3)

    other.button("Session tree").click()
    right = other.page.locator(".tree-line").filter(has_text="Echo: Go right")
    right.hover()
    right.get_by_role("button").last.click()
    other.page.get_by_role("menu").get_by_text("with a summary").click()
    expect(other.prompts.filter(has_text="Further left")).to_have_count(0)
    other.chat("Onwards")
    assert "Further left" in str(model.summaries[-1].user_texts)
    assert "summary of a branch" in str(model.requests[-1].user_texts)


def test_with_two_sites_projects_name_theirs_and_one_that_is_away_is_marked(start_pibus, visit):
    pibus, far = start_pibus(), start_pibus(start=False)
    Saved(pibus, pibus.project).turn("Said here", "Near").write()
    Saved(far, far.project).turn("Said there", "Far off").write()
    settings = {"NATS_URL": pibus.nats_url, "PIBUS_SITE": "far"}
    with subprocess.Popen([PIBUS, "indexer"], env=far.env | settings) as indexer:
        try:
            until_sync(lambda: len(pibus.http.get("/api/projects").json()["projects"]) == 2)
            user = visit(pibus)
            user.page.goto(user.url)
            expect(user.button("project far")).to_be_visible()
            user.sidebar.get_by_role("link", name="Said there").click()
            user.sees("Far off")
            assert "site=far" in user.page.url
        finally:
            indexer.kill()
    Saved(pibus, pibus.new_project()).turn("News", "Makes the page read its lists").write()
    expect(user.button("project far offline")).to_be_visible()
    user.expect_status("offline")
    user.page.reload()
    user.expect_status("offline")


def test_a_link_is_followed_before_a_new_chat_can_write_its_own_address(pibus, project, visit):
    user = visit(pibus)
    file = Saved(pibus, project).turn("The earlier question", "The earlier answer").write()
    # The browser sends this event some time after the address has changed. Here it never comes.
    user.page.add_init_script("addEventListener('hashchange', (e) => e.stopImmediatePropagation())")
    user.start(project).open(file).sees("The earlier answer")
