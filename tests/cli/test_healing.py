"""pibus mends what a power cut or a careless hand does to its own files."""

import json
import shutil
import signal

import nats
import pytest

from pibus.home import Home
from pibus_runtime.service.settings import Settings
from pibus_runtime.site.identity import index_folder, site_id
from tests.indexer.files import Session, found, get, listed, post
from tests.support.damage import cut_power, stored_files, zero_tail
from tests.support.model import Turn
from tests.support.waiting import until


async def test_it_heals_after_a_power_cut_and_after_losing_its_bus(start_pibus, model, open_tab):
    pibus = start_pibus()
    tab = await open_tab(pibus, cwd=pibus.project)
    await tab.run(model.script(Turn(say="Before")))
    await tab.drop()
    kept, last = (Session(pibus.sessions, pibus.project).chat(w) for w in ("kiwi", "lime"))
    for session in (kept, last):
        site = post(pibus, "session/mark", file=session.file, pinned=True)["site"]
        draft = {"file": session.file, "text": "Half typed", "device": "phone"}
        pibus.http.put("/api/draft", json=draft).raise_for_status()
    assert found(pibus, "kiwi")
    cut_power(pibus)
    for file in stored_files(pibus):
        zero_tail(file, 60)
    pibus.start()

    async def goes_on(answer):
        again = await open_tab(pibus, file=tab.file)
        await again.data("prompt", message=model.script(Turn(say=answer)))
        await again.until(lambda: again.screen.texts("assistant")[-1:] == [answer])
        assert "Before" in json.dumps(model.requests[-1].messages)
        assert pibus.run("status").returncode == 0

    assert pibus.token.isprintable()
    assert listed(pibus, pibus.project, pinned=True) == [kept.file]
    assert set(listed(pibus, pibus.project, "site")) == {site}
    assert get(pibus, "draft", file=kept.file)["text"] == "Half typed"
    assert found(pibus, "kiwi") == [kept.entries[0]["id"]]
    await goes_on("After the cut")

    shutil.rmtree(pibus.home / "nats")
    await until(lambda: pibus.services()["nats"].restarts)
    pibus.wait_ready()
    await goes_on("After the loss")

    pibus.kill("runner", signal.SIGSTOP)
    status = pibus.run("status")
    pibus.kill("runner", signal.SIGCONT)
    assert (status.returncode, "A prompt would not be served" in status.stdout) == (1, True)

    async with await nats.connect(pibus.nats_url) as client:
        members = await client.jetstream().stream_info("KV_pibus_members_v1")
        await client.jetstream().update_stream(members.config.evolve(max_msg_size=8))
    await until(lambda: pibus.http.get("/readyz").status_code == 503)
    doctor = pibus.run("doctor")
    assert (doctor.returncode, "stores nothing" in doctor.stdout) == (1, True), doctor.stdout


@pytest.mark.parametrize("left", [b"", bytes(12), b"abc\0\0\0"])
def test_a_site_keeps_its_id_if_it_can_be_known(tmp_path, left):
    own, home = tmp_path / ".pibus", tmp_path / "home"
    own.mkdir()
    site = site_id(own, home)
    (own / "site.v1").write_bytes(left)
    assert site_id(own, home) == (own / "site.v1").read_text() == site

    def without_its_copy():
        (own / f"site.v1.{site}").unlink()
        (own / "site.v1").write_bytes(left)
        return site_id(own, home)

    index_folder(home, site, tmp_path).mkdir(parents=True)
    (home / "run.v1.json").write_text(f'{{"site":"{site}","bus":\0\0')
    assert without_its_copy() == site
    (home / "run.v1.json").write_text('{"site":"of-another-store"}')
    new = without_its_copy()
    assert new.isalnum()
    assert site_id(own, home) == new


@pytest.mark.parametrize("size", [1, 40, 100])
def test_a_token_that_was_zeroed_is_replaced(tmp_path, size):
    home = Home(Settings(pibus_home=str(tmp_path)))
    whole = home.token()
    zero_tail(tmp_path / "token", size)
    assert len(home.token()) == len(whole)
    assert home.token().isprintable()
