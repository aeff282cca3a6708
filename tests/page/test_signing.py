"""Signing in and out, and refusals in the page's language."""

import json

from playwright.sync_api import expect

from pibus_gateway.access.auth import MAX_FAILURES
from tests.support.model import Gate, Turn
from tests.support.waiting import until_sync
from tests.workspace.helpers import Device, Listener

ALL_STORED = """async () => {
  const result = (request) => new Promise((ok) => (request.onsuccess = () => ok(request.result)));
  const found = [{ ...localStorage }, { ...sessionStorage }, document.title, location.href];
  for (const { name } of await indexedDB.databases()) {
    const base = await result(indexedDB.open(name));
    for (const store of base.objectStoreNames) {
      found.push(await result(base.transaction(store).objectStore(store).getAll()));
    }
  }
  return found;
}"""
_STORE_LATE = "() => void (onbeforeunload = () => void (localStorage['pibus.v1/late'] = 'secret'))"
# Chromium has no push service here.
_SUBSCRIBE = "PushManager.prototype.subscribe = async () => ({ toJSON: () => (%s) })"


def test_signing_out_ends_every_tab_and_leaves_nothing_but_asks_about_what_is_unsent(
    pibus, project, visit
):
    user = visit(pibus, sign_in=False)
    asked = []
    user.page.on("request", lambda request: asked.append(request.url.partition("#")[0]))
    user.page.goto(user.url)
    expect(user.page.get_by_label("Token or pairing code")).to_be_visible()
    user.page.goto(pibus.link)
    expect(user.composer).to_be_visible()
    assert pibus.token not in user.page.url + str(asked)
    user.start(project).chat("A secret title")
    file = user.file
    second = visit(pibus, beside=user).open(file)
    elsewhere = visit(pibus).open(file)
    user.composer.fill("A secret draft")
    expect(elsewhere.composer).to_have_value("A secret draft")
    attachment = {"name": "secret.txt", "mimeType": "text/plain", "buffer": b"A secret file"}
    user.page.locator("input[type=file]").set_input_files(attachment)
    expect(second.page.get_by_text("secret.txt")).to_be_visible()
    (cookie,) = user.context.cookies()
    second.page.evaluate(_STORE_LATE)

    user.choose("Settings", "Sign out")
    expect(user.page.get_by_role("dialog")).to_contain_text("1 unsent message or draft is only")
    user.button("Erase and sign out").click()
    for tab in (user, second):
        expect(tab.page.get_by_label("Token or pairing code")).to_be_visible()
    for tab in (user, second):
        kept = json.dumps(tab.page.evaluate(ALL_STORED))
        assert "secret" not in kept
        assert project.name not in kept
    assert user.context.cookies() == []
    copied = {"Cookie": f"{cookie['name']}={cookie['value']}", "Authorization": ""}
    assert pibus.http.get("/api/config", headers=copied).status_code == 401
    elsewhere.chat("Still here")


def test_a_sign_in_that_ends_unasked_keeps_only_what_the_server_lacks(pibus, project, visit):
    user = visit(pibus).start(project)
    user.chat("A secret title")
    file = user.file
    user.composer.fill("A saved draft")
    until_sync(lambda: pibus.http.get("/api/draft", params={"file": file}).json()["text"])
    user.until(lambda: '"unsaved":true' not in str(user.page.evaluate("({ ...localStorage })")))
    user.start(project)
    user.page.route("**/api/draft", lambda route: route.abort())
    user.composer.fill("Only here")

    user.context.request.post(f"{user.url}api/sign-out")
    token = user.page.get_by_label("Token or pairing code")
    expect(token).to_be_visible()
    kept = json.dumps(user.page.evaluate(ALL_STORED))
    assert "secret" not in kept
    assert "A saved draft" not in kept
    token.fill(pibus.link)
    token.press("Enter")
    expect(user.composer).to_have_value("Only here")
    expect(user.open(file).composer).to_have_value("A saved draft")


def test_a_refusal_is_a_chinese_sentence_in_the_chinese_page(pibus, visit):
    user = visit(pibus, sign_in=False, locale="zh-CN")
    user.page.goto(user.url)
    token = user.page.get_by_label("令牌")
    token.fill("wrong")
    token.press("Enter")
    expect(user.page.get_by_role("alert")).to_have_text("令牌不正确。")
    token.fill(pibus.token)
    token.press("Enter")
    expect(token).to_be_hidden()
    user.page.goto(f"{user.url}#/session?file={pibus.folder}/outside.jsonl")
    expect(user.page.get_by_text("该文件不在会话目录中。")).to_be_visible()


def test_a_sign_in_gets_past_wrong_links_and_an_outage_and_its_push_ends_with_the_token(
    start_pibus, model, visit
):
    def finish_unseen():
        gate = Gate(at=1)
        user.start(pibus.project).send(model.script(Turn(say="The answer", gate=gate)))
        user.sees("The")
        user.page.goto("about:blank")
        gate.release()

    def says_that_a_push_failed():
        with user.page.expect_response(
            lambda r: r.request.method == "PUT" and "push" in r.url
        ) as put:
            user.page.goto("about:blank")
            user.page.goto(user.url)
        return put.value.json()

    pibus = start_pibus()
    for _ in range(MAX_FAILURES):
        pibus.http.get("/?token=x")
    user = visit(pibus, sign_in=False, permissions=["notifications"])
    with Listener(status=403) as service:
        user.context.add_init_script(_SUBSCRIBE % json.dumps(Device(service.url).subscription))
        user.page.goto(f"{user.url}?token={pibus.token}")
        user.button("Sign in").click()
        user.choose("Settings", "Notifications")
        expect(user.page.get_by_text("also while the page is closed")).to_be_visible()

        pibus.kill("nats")
        assert user.context.request.get(f"{user.url}api/agents").status != 401
        pibus.wait_ready()
        finish_unseen()
        until_sync(lambda: service.received)
        until_sync(says_that_a_push_failed)
        expect(user.page.get_by_text("its push service answered with status 403")).to_be_visible()

        user.page.goto("about:blank")
        pibus.run("token", "--replace")
        pibus.wait_ready()
        with Listener(status=201) as other:
            pibus.http.put("/api/push", json=Device(other.url).subscription).raise_for_status()
            user.sign_in()
            user.page.route("**/api/push", lambda route: route.abort())
            finish_unseen()
            until_sync(lambda: other.received)
    assert len(service.received) == 1
