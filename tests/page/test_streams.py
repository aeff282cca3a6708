"""Bad links, through a proxy that also puts the page under a path."""

import pytest
from playwright.sync_api import expect

from tests.page.proxy import Proxy
from tests.page.saved import noise
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn
from tests.support.waiting import until_sync


@pytest.fixture
def proxy(pibus):
    with Proxy(pibus.port) as proxy:
        yield proxy
    assert proxy.strays == []


@pytest.fixture
def remote(visit, pibus, project, proxy):
    return visit(pibus, url=proxy.url).start(project)


def test_three_drops_and_an_absence_lose_and_double_nothing(remote, proxy, visit, pibus, model):
    gates = [Gate(at) for at in (50, 100, 150, 200, 250)]
    turn = Turn(say=" ".join(f"词{n}\u2028😀" for n in range(150)), gate=gates)
    remote.send(model.script(turn))
    remote.sees("词24")
    stayed = visit(pibus).open(remote.file)
    for gate, word in zip(gates, ("词49", "词74", "词99"), strict=False):
        proxy.losing = True
        gate.release()
        stayed.sees(word)
        proxy.cut()
        remote.sees(word)
        assert remote.answers.text_content() == stayed.answers.text_content()

    proxy.down = True
    proxy.cut()
    remote.expect_status("reconnecting")
    for gate in gates:
        gate.release()
    stayed.expect_status("ready")
    proxy.down = False
    remote.expect_status("ready")
    assert remote.answers.text_content() == turn.text


def test_a_prompt_whose_acknowledgement_was_lost_runs_once(remote, proxy, model):
    prompt = model.script(Turn(say="Once."))
    proxy.losing = True
    remote.send(prompt)
    until_sync(lambda: model.requests_for(prompt))
    proxy.down = True
    proxy.cut()
    expect(remote.queue).to_contain_text("May have been delivered")
    remote.reload_when_stored()
    expect(remote.queue).to_contain_text("May have been delivered")
    expect(remote.button("Edit this message")).to_have_count(0)
    proxy.down = False
    remote.sees("Once.")
    remote.chat("After it")
    assert model.requests[-1].user_texts == [prompt, "After it"]
    expect(remote.prompts).to_have_count(2)


def test_the_outbox_survives_a_reload_and_delivers_once_in_order(
    remote, proxy, visit, pibus, model
):
    remote.chat("Online")
    proxy.down = True
    proxy.cut()
    remote.expect_status("reconnecting")
    for text in ("First offline", "Second offline"):
        remote.send(text)
        expect(remote.queue).to_contain_text(text)
    remote.reload_when_stored()
    twin = visit(pibus, beside=remote, url=proxy.url)
    twin.page.goto(remote.page.url)
    for tab in (remote, twin):
        expect(tab.queue.get_by_text("Not sent yet")).to_have_count(2)
    proxy.down = False
    remote.sees("Echo: Second offline")
    assert model.requests[-1].user_texts == ["Online", "First offline", "Second offline"]
    expect(twin.queue).to_have_count(0)


def test_a_new_chat_begun_offline_is_delivered_after_the_user_has_left_it(remote, proxy, model):
    proxy.down = True
    proxy.cut()
    remote.button("New chat").click()
    remote.send("Begun offline")
    expect(remote.queue).to_contain_text("Not sent yet")
    remote.page.evaluate("location.hash = '#/nowhere'")
    proxy.down = False
    remote.sidebar.get_by_role("link", name="Begun offline").click()
    expect(remote.answers).to_have_text(["Echo: Begun offline"])
    assert len(model.requests) == 1


def test_a_huge_event_and_a_large_image_arrive_whole_live_and_on_replay(
    pibus, project, visit, model
):
    install_extension(pibus, project)
    (project / "noise.png").write_bytes(noise(side=840))
    gate = Gate(at=1)
    calls = [("blob", {"bytes": 5_000_000}), ("read", {"path": "noise.png"})]
    user = visit(pibus).start(project)
    user.send(model.script(Turn(tools=calls), Turn(say="Both seen", gate=gate)))
    for _ in ("live", "after a reload"):
        user.sees("Both")
        expect(user.page.get_by_alt_text("Enlarge the image")).to_have_js_property(
            "naturalWidth", 840
        )
        expect(user.page.locator(".tool")).to_have_count(2)
        user.page.reload()
    gate.release()
    user.sees("Both seen")
