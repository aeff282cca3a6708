import asyncio
import json
import secrets
import shutil
from pathlib import Path

import pytest

from tests.indexer.files import Session, found, get, listed, post
from tests.support.damage import zero_tail
from tests.support.model import Turn
from tests.support.runs import IMAGE, half_an_answer
from tests.support.waiting import until


def delete(pibus, route, **query):
    return pibus.http.delete(f"/api/{route}", params=query)


def test_a_rename_is_written_by_pi(pibus, project, new_session):
    session = new_session().chat("hello", "hi")
    row = post(pibus, "session/rename", file=session.file, name='<b>"新" name</b>')
    assert (row["title"], row["named"], row["firstUser"]) == ('<b>"新" name</b>', True, "hello")
    last = json.loads(session.path.read_bytes().splitlines()[-1])
    assert (last["type"], last["name"]) == ("session_info", row["title"])
    assert found(pibus, "新", cwd=project) == [last["id"]]
    empty = pibus.http.post("/api/session/rename", json={"file": session.file, "name": " "})
    assert empty.status_code == 400


async def test_pins_and_the_archive_filter_lists_and_reach_every_tab(
    pibus, project, new_session, notices
):
    kept, away = new_session().chat("kept"), new_session().chat("away")
    post(pibus, "session/mark", file=away.file, pinned=True)
    row = post(pibus, "session/mark", file=away.file, archived=True)
    assert (row["pinned"], row["archived"]) == (True, True)
    assert listed(pibus, project) == [kept.file]
    assert listed(pibus, project, archived="only") == [away.file]
    assert listed(pibus, project, archived="include", pinned=True) == [away.file]
    await until(lambda: any(row in notice.get("sessions", ()) for notice in notices))
    assert any(n["type"] == "marks_changed" and n["key"] == row["key"] for n in notices)


def test_a_deleted_session_can_be_restored_or_erased(pibus, project, new_session):
    session = new_session().chat("precious", "words")
    written = session.path.read_bytes()
    post(pibus, "session/mark", file=session.file, pinned=True)
    item = delete(pibus, "session", file=session.file).json()
    assert (listed(pibus, project), found(pibus, "precious", cwd=project)) == ([], [])
    assert get(pibus, "trash")["items"][0] == item
    assert not [p for p in pibus.sessions.glob("*/*.jsonl") if p.read_bytes() == written]

    shutil.rmtree(session.path.parent)
    assert post(pibus, "trash/restore", id=item["id"])["pinned"]
    assert session.path.read_bytes() == written
    assert len(found(pibus, "precious", cwd=project)) == 1

    draft = {"file": session.file, "text": "secret", "device": "phone", "base": 0}
    pibus.http.put("/api/draft", json=draft).raise_for_status()
    item = delete(pibus, "session", file=session.file).json()
    assert delete(pibus, "trash", id=f"../trash/{item['id']}").status_code == 404
    assert delete(pibus, "trash", id=item["id"]).status_code == 204
    assert not [p for p in pibus.sessions.glob(".pibus/trash/*/*") if p.read_bytes() == written]
    assert get(pibus, "draft", file=session.file)["text"] == ""


def test_a_session_whose_path_is_taken_is_restored_beside_it(pibus, new_session):
    session = new_session().chat("precious", "words")
    written = session.path.read_bytes()
    item = delete(pibus, "session", file=session.file).json()
    session.path.write_bytes(b"in the way")
    restored = Path(post(pibus, "trash/restore", id=item["id"])["file"])
    assert (restored.parent, restored.read_bytes()) == (session.path.parent, written)
    assert session.path.read_bytes() == b"in the way"


def test_restoring_waits_for_an_indexer_that_restarts(start_pibus):
    pibus = start_pibus()
    session = Session(pibus.sessions, pibus.project).chat("precious", "words")
    item = delete(pibus, "session", file=session.file).json()
    pibus.kill("indexer")
    assert post(pibus, "trash/restore", id=item["id"])["file"] == session.file


async def test_deleting_a_running_session_stops_it_first(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    await until(lambda: listed(pibus, project, "state") == ["working"])
    response = await asyncio.to_thread(delete, pibus, "session", file=tab.file)
    gate.release()
    assert response.status_code == 200, response.text
    assert tab.file not in [agent["file"] for agent in get(pibus, "agents")["agents"]]
    assert not Path(tab.file).exists()
    assert pibus.http.get("/api/session", params={"file": tab.file}).status_code == 404
    assert (await tab.ask("prompt", message="Still there?"))["code"] == "not_found"
    assert not Path(tab.file).exists()


async def test_deleting_keeps_queued_messages_as_the_draft(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await half_an_answer(tab, model)
    draft = {"file": tab.file, "text": "Half typed", "device": "phone"}
    pibus.http.put("/api/draft", json=draft).raise_for_status()
    await tab.data("follow_up", message="Then this")
    await tab.data("follow_up", message="See this", images=[IMAGE], idempotencyKey="pictured")
    refused = delete(pibus, "session", file=tab.file)
    assert (refused.status_code, "images" in refused.text) == (409, True)

    await tab.data("remove_messages", messageIds=["pictured"])
    item = (await asyncio.to_thread(delete, pibus, "session", file=tab.file)).json()
    post(pibus, "trash/restore", id=item["id"])
    assert get(pibus, "draft", file=tab.file)["text"] == "Then this\n\nHalf typed"
    await until(lambda: listed(pibus, project, "state") == ["stopped"])


def test_marks_outlive_the_index_and_the_shell_needs_no_running_pibus(start_pibus):
    pibus = start_pibus()
    session = Session(pibus.sessions, pibus.project).chat("find \x1b[31mme", "here")
    post(pibus, "session/mark", file=session.file, pinned=True)
    pibus.stop(hurry=True)
    shutil.rmtree(pibus.home / "index")
    assert (
        json.loads(pibus.run("search", "--json", "HERE").stdout)["hits"][0]["file"] == session.file
    )
    shown = pibus.run("sessions").stdout
    assert "find \ufffd[31mme\n" in shown
    assert session.file in shown
    pibus.start()
    [row] = json.loads(pibus.run("sessions", "--cwd", ".", "--json").stdout)["sessions"]
    assert (row["file"], row["pinned"]) == (session.file, True)
    assert "find \ufffd[31mme" in pibus.run("search", "--", "[31m").stdout
    offered = pibus.run("search", "--", "[31mme find")
    assert (session.file in offered.stdout, "any order" in offered.stderr) == (True, True)
    refused = pibus.run("search", "--file", "outside.jsonl", "x")
    assert (refused.returncode, "outside the session store" in refused.stderr) == (1, True)


async def test_no_file_holds_an_erased_session(pibus, project, new_session, model, open_tab):
    secret = "zq" + secrets.token_hex(8)

    def holders():
        files = (*pibus.home.rglob("*"), *pibus.sessions.rglob("*"))
        return {file for file in files if file.is_file() and secret.encode() in file.read_bytes()}

    def upload(name, content):
        response = pibus.http.post("/api/uploads", params={"name": name}, content=content)
        return Path(response.json()["path"])

    def draft(words, **place):
        body = {"text": words, "device": "phone", **place}
        pibus.http.put("/api/draft", json=body).raise_for_status()

    own, shared = upload("own.bin", secret), upload("shared.bin", project.name)
    other = new_session().chat(f"zqkept {shared}")
    for words in (secret, ""):
        draft(words, cwd=str(project))
    tab = await open_tab(pibus, cwd=project)
    prompt = f"{secret} {own} {shared} " + model.script(Turn(say=f"About {secret}"))
    await tab.run(prompt, idempotencyKey="first")
    forking = await open_tab(pibus, file=tab.file)
    [first] = (await forking.data("get_fork_messages"))["messages"]
    assert (await forking.data("fork", entryId=first["entryId"]))["text"] == prompt
    await forking.drop()
    await tab.data("bash", command=f"echo {secret}", idempotencyKey="shell")
    for words in (secret, f"{secret} again"):
        draft(words, file=tab.file)
    assert found(pibus, secret[3:])
    assert len(holders()) > 5
    await tab.drop()

    item = delete(pibus, "session", file=tab.file).json()
    assert delete(pibus, "trash", id=item["id"]).status_code == 204
    assert (holders(), shared.exists()) == (set(), True)
    receipts = b"".join(map(Path.read_bytes, pibus.home.rglob("KV_pibus_receipts_v1/msgs/*.blk")))
    assert Path(tab.file).name.encode() not in receipts
    assert found(pibus, "qkep", cwd=project) == [other.entries[0]["id"]]
    again = new_session().chat(secret)
    assert found(pibus, secret[3:]) == [again.entries[0]["id"]]


def test_what_a_terminal_adds_to_a_deleted_session_comes_back_with_it(pibus, new_session):
    session = new_session().chat("before", "yes")
    item = delete(pibus, "session", file=session.file).json()
    session.chat("meanwhile", "yes")
    assert delete(pibus, "trash", id=item["id"]).status_code == 409
    assert post(pibus, "trash/restore", id=item["id"])["file"] == session.file
    session.chat("afterwards")
    assert session.path.read_bytes() == b"".join(session.lines)
    assert len(found(pibus, "meanwhile", file=session.file)) == 1


@pytest.mark.parametrize(("size", "keeps_its_path"), [(100, True), (10_000, False)])
def test_a_trashed_session_outlives_its_note(pibus, new_session, size, keeps_its_path):
    session = new_session().chat("precious", "words")
    item = delete(pibus, "session", file=session.file).json()
    zero_tail(pibus.sessions / ".pibus/trash" / item["id"] / "item.v1.json", size)
    [mended] = [each for each in get(pibus, "trash")["items"] if each["id"] == item["id"]]
    assert mended["session"]["title"] == "precious"
    restored = Path(post(pibus, "trash/restore", id=item["id"])["file"])
    assert restored.read_bytes() == b"".join(session.lines)
    assert (restored == session.path) is keeps_its_path
