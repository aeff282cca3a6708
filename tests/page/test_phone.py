"""A phone's whole life: paired over https, served by the inbox, offline, and revoked."""

import json
import os
import re
import signal
import ssl

from playwright.sync_api import expect

from tests.deploy.certificates import make_certificate
from tests.page.saved import Saved
from tests.page.test_everywhere import serious_faults
from tests.page.test_signing import ALL_STORED
from tests.page.user import PHONE
from tests.support.model import Gate, Turn
from tests.support.ports import free_port
from tests.support.waiting import until_sync
from tests.workspace.helpers import Listener

_IS_INSTALLED = "async () => (await navigator.serviceWorker.ready).active.state === 'activated'"


def swipe_left(user):
    touches = user.context.new_cdp_session(user.page)
    for kind, points in (("Start", [300]), ("Move", [220]), ("Move", [100]), ("End", [])):
        at = [{"x": x, "y": 25} for x in points]
        touches.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": at})


def test_a_phone_is_paired_over_https_works_from_the_inbox_opens_offline_and_is_revoked(
    start_pibus, model, visit, tmp_path
):
    def begin(title, *turns, approval=False):
        desk.start(project)
        if approval:
            desk.ask_before_commands()
        desk.send(prompt := model.script(*turns, text=title))
        desk.expect_status("waiting" if approval else "working")
        return prompt, phone.page.locator(".agent").filter(has_text=title)

    def served_certificate():
        return ssl.get_server_certificate(("127.0.0.1", pibus.port))

    certificate, key = make_certificate(tmp_path, "DNS:pibus.test,IP:127.0.0.1")
    port = free_port()
    url = f"https://pibus.test:{port}/"
    with Listener(status=200) as hook:
        env = {"PIBUS_TLS_CERT": certificate, "PIBUS_TLS_KEY": key, "PORT": port, "PIBUS_URL": url}
        pibus = start_pibus(env=env | {"PIBUS_NOTIFY_URLS": hook.url.replace("http", "json")})
        project, device = pibus.project, {"ignore_https_errors": True}
        until_sync(lambda: f"{url}#pair=" in pibus.output and "█" in pibus.output)
        desk = visit(pibus, **device).start(project)
        desk.choose("Settings", "Devices and notices")
        desk.button("Pair a device").click()
        link = f"{url}#pair={desk.page.get_by_role('dialog').locator('code').inner_text()}"
        phone = visit(pibus, url=url, sign_in=False, service_workers="allow", **PHONE, **device)
        phone.page.goto(link)
        expect(phone.composer).to_be_visible()
        expect(desk.page.get_by_text("is paired.")).to_be_visible()
        assert phone.context.cookies()[0]["secure"]
        desk.button("Send a test").click()
        expect(desk.page.get_by_text("The test was sent.")).to_be_visible()
        assert serious_faults(desk) == []

        gate = Gate()
        write = ("write", {"path": "a.txt", "content": "one\ntwo\n"})
        edit = ("edit", {"path": "a.txt", "edits": [{"oldText": "two", "newText": "2"}]})
        wait = ("bash", {"command": "echo 3 > b.txt; until [ -e ../go ]; do sleep 0.02; done"})
        turns = Turn(tools=[write]), Turn(tools=[edit, wait]), Turn(say="A secret answer")
        _, finished = begin("Write", *turns)
        failing, failed = begin("Fail", Turn(status=400, error="No credit", gate=gate))
        turns = Turn(tools=[("bash", {"command": "touch allowed"})]), Turn(say="Touched")
        _, question = begin("Ask", *turns, approval=True)
        desk.page.goto(f"{desk.url}#/devices")
        phone.page.goto(f"{url}#/agents")
        expect(finished).to_contain_text("bash echo 3 > b.txt; until")
        (pibus.folder / "go").touch()
        gate.release()
        expect(finished).to_contain_text("A secret answer")
        expect(finished).to_contain_text(re.compile(r"2 files changed, \+3 −0 · \$0\.0\d+ · \d+ s"))
        expect(failed).to_contain_text("No credit")
        expect(question).to_contain_text("touch allowed")
        assert serious_faults(phone) == []
        told = f"Finished · project\nA secret answer\n{url}#/session?file="
        until_sync(lambda: any(told in json.loads(each.body)["message"] for each in hook.received))

    question.get_by_role("button", name="Yes").click()
    expect(question).to_contain_text("Touched")
    assert (project / "allowed").exists()
    failed.get_by_role("button", name="Continue").click()
    expect(failed).to_contain_text("Echo: Continue.")
    assert model.requests[-1].user_texts == [failing, "Continue."]
    finished.get_by_role("button", name="Reply").click()
    finished.get_by_role("textbox").fill(model.script(Turn(say="Cut short", gate=Gate(at=1))))
    finished.get_by_role("button", name="Send").click()
    expect(finished).to_contain_text("Writing")
    agents = pibus.http.get("/api/agents").json()["agents"]
    [working] = [agent for agent in agents if agent["busy"]]
    os.kill(working["pid"], signal.SIGKILL)
    finished.get_by_role("button", name="Continue").click()
    expect(finished).to_contain_text("Finished")

    swipe_left(phone)
    phone.sees("A secret answer")
    phone.until(lambda: "A secret answer" in str(phone.page.evaluate(ALL_STORED)[4:]))
    phone.until(lambda: phone.page.evaluate(_IS_INSTALLED))
    phone.page.keyboard.press("ControlOrMeta+j")
    phone.sees("Echo: Continue.")

    before = served_certificate()
    key.write_text("half written")
    assert served_certificate() == before
    make_certificate(tmp_path, "DNS:pibus.test")
    assert before != served_certificate() == certificate.read_text()
    assert pibus.run("run", "Still there").stdout.strip() == "Echo: Still there"

    phone.page.goto("about:blank")
    phone.context.set_offline(True)
    phone.page.goto(url)
    expect(phone.page.get_by_role("note")).to_contain_text("Not current")
    phone.button("Show the sidebar").click()
    phone.sidebar.get_by_role("link", name="Write").click()
    phone.sees("A secret answer")
    phone.composer.fill("Written offline")
    phone.button("Send").click()
    phone.context.set_offline(False)
    phone.sees("Echo: Written offline")
    expect(phone.page.get_by_role("note")).to_have_count(0)

    phone.context.set_offline(True)
    phone.composer.fill("A secret that is never sent")
    phone.button("Send").click()
    desk.page.get_by_role("button", name="Revoke").click()
    desk.button("Revoke").click()
    expect(desk.page.get_by_role("button", name="Revoke")).to_have_count(0)
    until_sync(lambda: len(pibus.http.get("/api/devices").json()["devices"]) == 1)
    phone.context.set_offline(False)
    expect(phone.page.get_by_label("Token or pairing code")).to_be_visible()
    assert not re.search("secret|project", json.dumps(phone.page.evaluate(ALL_STORED)))
    phone.page.goto(link)
    expect(phone.page.get_by_role("alert")).to_contain_text("This code is wrong, used")
    assert "never sent" not in str([request.body for request in model.requests])


def test_a_session_that_works_is_not_behind_show_more_and_history_is_asked_for_once(
    pibus, project, visit, model
):
    old = Saved(pibus, project).turn("The old one", "Yes").write()
    user, asked = visit(pibus), []
    user.page.on("request", lambda request: asked.append(request.url))
    user.open(old).send(model.script(Turn(say="Unread", gate=(gate := Gate()))))
    user.expect_status("working")
    assert len([url for url in asked if "limit=200&light" in url]) == 1
    user.page.goto("about:blank")
    gate.release()
    until_sync(lambda: str(old) in pibus.http.get("/api/attention").text)
    for n in range(8):
        newer = Saved(pibus, project).turn(f"Newer {n}", "Yes")
        newer.lines[-1] = re.sub(r'"timestamp": "\d{4}', '"timestamp": "2099', newer.lines[-1])
        newer.write()
    listing = {"cwd": str(project), "limit": 8}
    until_sync(lambda: "old one" not in pibus.http.get("/api/sessions", params=listing).text)
    user.start(project)
    section = user.sidebar.locator("section").filter(has_text=project.name)
    expect(section.get_by_role("button", name="Show more")).to_be_visible()
    expect(section.get_by_role("link", name="The old one")).to_be_visible()


def test_the_kept_page_gives_way_to_a_proxy_that_wants_a_login(pibus, project, visit):
    user = visit(pibus, service_workers="allow").start(project)
    user.page.evaluate(_IS_INSTALLED)
    user.page.goto("about:blank")
    login = {"status": 302, "headers": {"location": f"{user.url}healthz"}}
    user.context.route(user.url, lambda route: route.fulfill(**login))
    user.page.goto(user.url, wait_until="commit")
    user.page.wait_for_url("**/healthz")
