"""pi-web-chat's own page, unmodified, against the gateway. Run by `make test-outside`."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.page.user import launch
from tests.support.model import PLAIN_MODEL, Gate, Turn
from tests.support.waiting import until_sync


def test_pi_web_chats_page_lists_opens_chats_steers_switches_and_reconnects(start_pibus, model):
    public = Path(os.environ.get("PEER", "")).absolute() / "public"
    assert (public / "app.js").exists(), "Set PEER to a checkout of pi-web-chat."
    pibus = start_pibus()
    expect.set_options(timeout=30_000)

    def serve(route):
        file = public / (urlsplit(route.request.url).path[1:] or "index.html")
        route.fulfill(path=file) if file.is_file() else route.continue_()

    with sync_playwright() as playwright:
        context = launch(playwright).new_context(permissions=["local-network-access"])
        context.request.post(f"{pibus.url}/api/sign-in", data={"token": pibus.token})
        context.route(f"{pibus.url}/**", serve)
        context.route(lambda url: not url.startswith(pibus.url), lambda route: route.abort())
        page = context.new_page()
        page.goto(pibus.url)
        chat = page.locator("#chat-inner")

        def send(text, button="#sendBtn"):
            page.fill("#composer", text)
            page.click(button)

        expect(page.locator("#modelPill")).to_contain_text("Scripted thinker")
        gate, tool = Gate(at=3), ("bash", {"command": "echo $((6 * 7))"})
        send(model.script(Turn(tools=[tool]), Turn(words=6, gate=gate), text="First"))
        expect(chat).to_contain_text("w0 w1 w2")
        send("steered", "#steerBtn")
        expect(page.locator(".steer-badge")).to_have_count(1)
        until_sync(
            lambda: pibus.http.get("/api/agents").json()["agents"][0]["lastUserPrompt"]["isSteer"]
        )
        gate.release()
        expect(chat).to_contain_text("Echo: steered")

        page.click("#modelPill")
        page.locator("#modelMenu .opt", has_text="Scripted plain").click()
        expect(page.locator("#modelPill")).to_contain_text("Scripted plain")
        gate = Gate(at=3)
        send(model.script(Turn(words=6, prefix="r", gate=gate)))
        expect(chat).to_contain_text("r0 r1 r2")
        assert model.requests[-1].body["model"] == PLAIN_MODEL
        pibus.kill("gateway")
        pibus.wait_ready()
        expect(page.locator("#toast")).to_contain_text("网络连接已恢复")
        gate.release()
        expect(chat).to_contain_text("r0 r1 r2 r3 r4 r5")

        page.goto(pibus.url)
        page.locator(".session-item", has_text="First").click()
        for text in ("42", "w0 w1 w2 w3 w4 w5", "Echo: steered", "r0 r1 r2 r3 r4 r5"):
            expect(chat).to_contain_text(text)
