"""Unread marks, drafts and Web Push, with no page open."""

import json
import os
import signal
import subprocess
import sys

import httpx
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from py_vapid.utils import b64urldecode

from tests.support.model import Gate, Turn
from tests.support.ports import free_port
from tests.support.runs import half_an_answer, in_a_terminal
from tests.support.waiting import until
from tests.workspace.helpers import Device, Listener, another, attention


def mark_of(pibus, file):
    marks = pibus.http.get("/api/attention").json()["sessions"]
    return next((mark for mark in marks if mark["file"] == file), None)


def see(pibus, mark):
    seen = {"key": mark["key"], "at": mark["at"]}
    pibus.http.post("/api/attention/seen", json=seen).raise_for_status()


def verified_claims(authorization, public_key):
    token, key = authorization.removeprefix("vapid t=").split(",k=")
    assert key == public_key
    signed, _, signature = token.encode().rpartition(b".")
    raw = b64urldecode(signature)
    der = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
    point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b64urldecode(key.encode()))
    point.verify(der, signed, ec.ECDSA(hashes.SHA256()))
    return json.loads(b64urldecode(signed.partition(b".")[2]))


async def test_seeing_an_answer_does_not_mark_a_later_one_and_deleting_removes_the_mark(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("One")
    first = await until(lambda: mark_of(pibus, tab.file))
    await tab.run(model.script(Turn(status=400)))
    await until(lambda: attention(pibus).get(tab.file) == ("failed", True))
    see(pibus, first)
    assert attention(pibus)[tab.file] == ("failed", True)
    pibus.http.delete("/api/session", params={"file": tab.file}).raise_for_status()
    await until(lambda: tab.file not in attention(pibus))


async def test_an_interruption_ends_when_a_terminal_continues_the_session(
    start_pibus, model, open_tab
):
    def states():
        return {row["state"] for row in pibus.http.get("/api/sessions").json()["sessions"]}

    pibus = start_pibus()
    tabs = [await open_tab(pibus, cwd=pibus.project) for _ in range(2)]
    for tab in tabs:
        await half_an_answer(tab, model)
    pibus.stop(hurry=True)
    await in_a_terminal(pibus, pibus.project, "--session", tabs[0].file, "-p", "While it is down")
    pibus.start()
    await until(lambda: list(attention(pibus)) == [tabs[1].file])
    await in_a_terminal(pibus, pibus.project, "--session", tabs[1].file, "-p", "While it is up")
    await until(lambda: not attention(pibus) and states() == {"stopped"})
    tab = await open_tab(pibus, file=tabs[1].file)
    assert (await tab.ask("resume"))["code"] == "conflict"


async def test_marks_drafts_and_interruptions_outlive_a_restart(start_pibus, model, open_tab):
    def states():
        rows = pibus.http.get("/api/sessions").json()["sessions"]
        return {row["file"]: row["state"] for row in rows}

    pibus = start_pibus()
    done, cut = [await open_tab(pibus, cwd=pibus.project) for _ in range(2)]
    gate = Gate(at=1)
    await cut.data("prompt", message=model.script(Turn(words=5, gate=gate)))
    await done.run("One")
    await until(gate.reached)
    draft = {"file": done.file, "text": "半句话", "device": "a"}
    pibus.http.put("/api/draft", json=draft).raise_for_status()

    pibus.restart()
    assert attention(pibus) == {done.file: ("done", True), cut.file: ("interrupted", True)}
    assert pibus.http.get("/api/draft", params={"file": done.file}).json()["text"] == "半句话"
    await until(lambda: states() == {done.file: "stopped", cut.file: "interrupted"})
    for tab in (done, cut):
        see(pibus, mark_of(pibus, tab.file))
    assert attention(pibus) == {cut.file: ("interrupted", False)}

    again, gate = await open_tab(pibus, file=cut.file), Gate(at=1)
    await again.data("prompt", message=model.script(Turn(words=5, gate=gate)))
    await until(lambda: gate.reached() and not attention(pibus))
    [agent] = pibus.http.get("/api/agents").json()["agents"]
    pibus.kill("runner", signal.SIGSTOP)  # so that only the next runner can tell of pi's end
    os.kill(agent["pid"], signal.SIGKILL)
    pibus.kill("runner")
    await until(lambda: attention(pibus) == {cut.file: ("interrupted", True)})
    await until(lambda: states()[cut.file] == "interrupted")


def test_a_draft_does_not_replace_one_that_its_writer_has_not_seen(pibus, project):
    def save(text, device, base=0):
        draft = {"cwd": str(project), "text": text, "device": device, "base": base}
        return pibus.http.put("/api/draft", json=draft).json()

    first = save("from the desk", "desk")
    assert save("from the phone", "phone") == first
    assert save("from both", "phone", first["at"])["text"] == "from both"
    assert save("x" * 80_001, "phone")["code"] == "bad_request"


async def test_each_notice_is_pushed_once_although_two_gateways_run(
    pibus, project, model, open_tab
):
    def pushed():
        marks = filter(None, (device.read(each).get("attention") for each in service.received))
        return [(m["reason"], m["title"], m["text"]) for m in marks if m["file"] == tab.file]

    def second_key():
        try:
            url = f"http://127.0.0.1:{port}/api/push"
            return httpx.get(url, headers=pibus.headers, trust_env=False).json()["key"]
        except httpx.TransportError:
            return None

    port = str(free_port())
    with Listener(status=201) as service, another(pibus, "gateway", PORT=port):
        device = Device(f"{service.url}/device")
        try:
            key = pibus.http.get("/api/push").json()["key"]
            for host in ("localhost", "desk"):
                pibus.http.put(
                    "/api/push", json=device.subscription | {"host": host}
                ).raise_for_status()
            tab = await open_tab(pibus, cwd=project)
            await tab.data("set_approval", enabled=True)
            assert await until(second_key) == key
            turns = Turn(tools=[("bash", {"command": "ls"})]), Turn(say="Done")
            await tab.data("prompt", message=(prompt := model.script(*turns, text="列出文件")))
            await until(pushed)
            [dialog] = [r for r in tab.of_type("extension_ui_request") if r["method"] == "confirm"]
            await tab.send("extension_ui_response", id=dialog["id"], confirmed=True)
            await until(lambda: len(pushed()) > 1)
            await tab.run(model.script(Turn(status=400)))
            await until(lambda: len(pushed()) > 2)
        finally:
            pibus.http.delete("/api/push", params={"endpoint": f"{service.url}/device"})
    *others, (reason, title, error) = pushed()
    assert others == [("waiting", prompt, "Allow bash? ls"), ("done", prompt, "Done")]
    assert (reason, title) == ("failed", prompt)
    assert "The scripted model refuses." in error
    headers = service.received[-1].headers
    claims = verified_claims(headers["authorization"], key)
    assert (claims["aud"], claims["sub"]) == (service.url, "mailto:pibus@example.com")
    assert headers["content-encoding"] == "aes128gcm"


def test_a_subscription_that_no_browser_made_is_refused(pibus):
    good = Device("http://127.0.0.1:1/device").subscription
    keys = [{"p256dh": ""}, {"p256dh": "AAAA"}, {"p256dh": "é"}, {"auth": "AA"}, {"auth": "A"}]
    bad = [{"keys": good["keys"] | change} for change in keys]
    for change in (*bad, {"endpoint": "ftp://127.0.0.1/"}, {"endpoint": "https://["}):
        assert pibus.http.put("/api/push", json=good | change).status_code == 400, change


def test_no_service_loads_the_push_libraries_at_its_start():
    code = "import sys, pibus_runner.service, pibus_gateway.service; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert not {b"cryptography", b"aiohttp", b"py_vapid"} & set(loaded.stdout.split())
