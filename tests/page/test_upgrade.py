"""What release 0.1.0 wrote to a home, a store and a browser opens whole."""

from playwright.sync_api import expect

from tests.page.saved import Saved
from tests.support import release
from tests.support.model import Gate, Turn
from tests.support.waiting import until_sync

HALF = Turn(words=5).text


def half_a_run_with_a_queue(user, model, queued):
    first = Turn(tools=[("bash", {"command": "true"})])
    user.start().send(model.script(first, Turn(words=10, gate=Gate(at=5))))
    user.sees(HALF)
    user.send(queued, "Alt+Enter")
    expect(user.queue).to_contain_text(queued)
    return user.file


def test_what_the_release_stored_opens_whole(request, start_pibus, model, visit):
    pibus = start_pibus(env=release.unpack(request.config.cache.mkdir("release-0.1.0")))

    def get(route, **params):
        return pibus.http.get(f"/api/{route}", params=params).raise_for_status().json()

    names = ("Pinned", "Archived", "Trashed", "Drafted", "Unsent")
    pinned, archived, trashed, drafted, unsent = (
        str(Saved(pibus, pibus.project).turn(name, "Yes").write()) for name in names
    )
    for mark in ({"file": pinned, "pinned": True}, {"file": archived, "archived": True}):
        pibus.http.post("/api/session/mark", json=mark).raise_for_status()
    item = pibus.http.delete("/api/session", params={"file": trashed}).json()
    assert pibus.run("run", "Unread").returncode == 0
    [unread] = until_sync(lambda: get("attention")["sessions"])

    user = visit(pibus)
    user.open(pinned).composer.fill("Shared draft")
    user.until(lambda: get("draft", file=pinned)["text"] == "Shared draft")
    killed = half_a_run_with_a_queue(user, model, "Queued before the kill")
    pibus.kill("supervisor")
    until_sync(lambda: not pibus.processes())
    pibus.start()
    user.page.reload()
    expect(user.queue).to_contain_text("May not have been delivered")
    stopped = half_a_run_with_a_queue(user, model, "Queued before the stop")

    other = visit(pibus, beside=user).open(drafted)
    user.open(unsent).sees("Yes")
    pibus.stop(hurry=True)
    other.composer.fill("Only in the browser")
    note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"Attached words"}
    other.page.locator("input[type=file]").set_input_files(note)
    expect(other.button("Remove note.txt")).to_be_visible()
    user.send("From the outbox")
    expect(user.composer).to_have_value("")
    for tab in (other, user):
        tab.wait_until_stored()
        tab.page.goto("about:blank")

    del pibus.env["PYTHONPATH"]
    pibus.start()
    user.page.goto(user.url)
    expect(user.button("Sign in")).to_be_visible()
    user.page.goto("about:blank")
    user.page.goto(pibus.link)

    rows = {row["file"]: row for row in get("sessions", all=True, archived="include")["sessions"]}
    assert [file for file, row in rows.items() if row["pinned"]] == [pinned]
    assert [file for file, row in rows.items() if row["archived"]] == [archived]
    assert unread["file"] in [each["file"] for each in get("attention")["sessions"]]
    assert [hit["file"] for hit in get("search", q="Drafted")["hits"]] == [drafted]
    assert [each["id"] for each in get("trash")["items"]] == [item["id"]]
    assert pibus.http.post("/api/trash/restore", json={"id": item["id"]}).json()["file"] == trashed

    user.open(unsent).sees("Echo: From the outbox")
    expect(user.prompts).to_have_text(["Unsent", "From the outbox"])
    expect(user.open(pinned).composer).to_have_value("Shared draft")
    expect(user.open(drafted).composer).to_have_value("Only in the browser")
    user.composer.press("Enter")
    user.sees("Echo: Only in the browser")
    assert "Attached words" in model.requests[-1].user_texts[-1]

    for file, queued in ((stopped, "Queued before the stop"), (killed, "Queued before the kill")):
        user.open(file).button("Continue").click()
        user.sees(f"Echo: {queued}")
        assert model.requests[-1].user_texts.count(queued) == 1
        assert HALF in str(model.requests[-1].messages)
