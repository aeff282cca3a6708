from playwright.sync_api import expect

from tests.page.saved import Saved
from tests.support.model import Gate, Turn


def test_from_a_clean_home_a_session_is_steered_stopped_reloaded_shared_and_restarted(
    start_pibus, model, visit
):
    pibus = start_pibus(env={"PIBUS_SPARE_AGENTS": ""})  # the default
    user = visit(pibus, sign_in=False)
    user.page.goto(pibus.link)
    expect(user.button(f"Project: {pibus.project}")).to_be_visible()
    assert pibus.token not in user.page.url

    first, second = Gate(at=20), Gate(at=10)
    long = Turn(words=40, gate=first)
    bash = ("bash", {"command": "echo $((6 * 7)) in $PWD"})
    user.send(model.script(Turn(think="I should look first.", tools=[bash]), long))
    user.sees("I should look first.")
    user.sees(f"42 in {pibus.project}")
    half = long.text[: long.text.index("w20")]
    expect(user.answers).to_have_text([half])

    user.composer.fill(model.script(Turn(words=30, prefix="s", gate=second), text="Be brief"))
    user.button("Steer").click()
    expect(user.queue).to_contain_text("Be brief")
    user.page.reload()
    watcher = visit(pibus).open(user.file)
    for tab in (user, watcher):
        expect(tab.answers).to_have_text([half])
        expect(tab.queue).to_contain_text("Be brief")
        tab.expect_status("working")

    first.release()
    steered = [long.text, " ".join(f"s{n}" for n in range(10))]
    expect(user.answers).to_have_text(steered)
    user.button("Stop").click()
    for tab in (user, watcher):
        tab.sees("Stopped")
        tab.expect_status("ready")
        expect(tab.answers).to_have_text(steered)

    pibus.stop()
    user.expect_status("reconnecting")
    pibus.start()
    user.chat("Still there?")
    watcher.sees("Echo: Still there?")
    assert len(model.requests[-1].user_texts) == 3
    expect(user.sidebar.get_by_role("link", name="Go on")).to_be_visible()


def test_a_terminal_session_is_read_without_a_pi_and_then_continued(pibus, project, visit, model):
    saved = Saved(pibus, project).turn("From the terminal", "An old answer")
    user = visit(pibus).open(saved.write())
    user.sees("An old answer")
    with saved.file.open("a") as file:
        file.writelines(f"{line}\n" for line in saved.turn("More", "Appended live").lines[-2:])
    user.sees("Appended live")
    assert not [
        a for a in pibus.http.get("/api/agents").json()["agents"] if a["cwd"] == str(project)
    ]
    user.chat("From the page")
    assert model.requests[-1].user_texts == ["From the terminal", "More", "From the page"]


def test_a_newcomer_signs_in_over_plain_http_and_is_told_to_add_a_model(start_pibus, visit):
    pibus = start_pibus(model=None, env={"ALLOWED_HOSTS": "pibus.test"})
    user = visit(pibus, url=f"http://pibus.test:{pibus.port}/", sign_in=False)
    user.page.goto(user.url)
    assert not user.page.evaluate("isSecureContext")
    token = user.page.get_by_label("Token or pairing code")
    warning = user.page.get_by_text("This connection is not encrypted")
    expect(warning).to_be_visible()
    token.fill("wrong")
    token.press("Enter")
    expect(user.page.get_by_role("alert")).to_contain_text("token")
    token.fill(pibus.token)
    token.press("Enter")
    expect(user.page.get_by_text("No model is set up yet")).to_be_visible()
    user.button("Dismiss the warning").click()
    expect(warning).to_have_count(0)
    user.send("Not to be lost")
    expect(user.composer).to_have_value("Not to be lost")

    pibus.run("token", "--replace")
    token.fill(pibus.token)
    token.press("Enter")
    expect(user.composer).to_have_value("Not to be lost")
    user.until(lambda: '"unsaved":true' not in str(user.page.evaluate("({ ...localStorage })")))
    user.choose("Settings", "Sign out")
    expect(token).to_be_visible()
