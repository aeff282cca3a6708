"""Files as crashes, editors, extensions and other programs leave them."""

import os
import shutil
from pathlib import Path

import pytest

from tests.indexer.files import Session, found, get, ids, line, listed
from tests.support.model import Turn
from tests.support.waiting import until, until_sync


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_opens_whole_with_unknown_types_and_roles(pibus, new_session, version):
    session = new_session(version=version)
    session.user("hello")
    session.add("of_the_future", message="no object", usage=[1], name=None)
    session.message("oracle", {"any": "shape"})
    session.answer("hi")
    before = session.save().path.stat()
    page = get(pibus, "session", file=session.file)
    for served, written in zip(page["entries"], session.entries, strict=True):
        assert written.items() <= served.items()
    assert [e["parentId"] for e in page["entries"]] == [None, *ids(page["entries"])[:-1]]
    assert (page["header"], page["skipped"]) == (session.header, [])
    assert page["session"]["messageCount"] == 3
    assert session.path.stat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n \n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: data.replace(b'"version":3', b'"version":3.0'),
    ],
    ids=["crlf", "blank lines", "byte order mark", "no last newline", "3.0"],
)
def test_a_file_saved_another_way_reads_the_same(pibus, new_session, saved):
    session = new_session()
    session.user("one\u2028line\u0085")
    answer = session.answer("needle")
    session.append(saved(b"".join(session.lines)))
    page = get(pibus, "session", file=session.file)
    assert (page["header"], page["entries"], page["skipped"]) == (
        session.header,
        session.entries,
        [],
    )
    assert found(pibus, "needle", file=session.file) == [answer]


def test_a_torn_last_line_is_noted_until_it_is_finished(pibus, new_session):
    session = new_session().chat("hello")
    session.answer("hi")
    page = get(pibus, "session", file=session.append(session.lines[-1][:40]).file)
    assert page["entries"] == session.entries[:1]
    assert [note["line"] for note in page["skipped"]] == [3]
    page = get(pibus, "session", file=session.append(session.lines[-1][40:]).file)
    assert (page["entries"], page["skipped"]) == (session.entries, [])


def test_a_bad_line_in_the_middle_costs_only_itself(pibus, new_session):
    session = new_session()
    for words in ("a", "b", "c", "d"):
        session.user(words)
    header, a, b, c, d = session.lines
    page = get(
        pibus, "session", file=session.append(header + a + b[:30] + b"\n" + c + b"?\n" + d).file
    )
    assert page["entries"] == [session.entries[n] for n in (0, 2, 3)]
    assert [(n["line"], n["cutsContext"]) for n in page["skipped"]] == [(3, True), (5, False)]


def test_half_an_emoji_is_listed_opened_and_searchable(pibus, project, new_session):
    session = new_session().chat("broken \ud83d smile")
    assert b"\\ud83d" in session.path.read_bytes()
    assert listed(pibus, project, "title") == ["broken \ufffd smile"]
    [entry] = get(pibus, "session", file=session.file)["entries"]
    assert entry["message"]["content"][0]["text"] == "broken \ufffd smile"
    assert found(pibus, "smile", cwd=project) == [entry["id"]]


def test_a_chain_of_20000_entries_opens(pibus, new_session):
    session = new_session()
    for number in range(20_000):
        session.add("custom", customType=str(number))
    assert get(pibus, "session", file=session.save().file)["entries"] == session.entries
    assert ids(get(pibus, "session/tree", file=session.file)["nodes"]) == ids(session.entries)


def test_several_roots_and_a_parent_cycle_open(pibus, new_session):
    session = new_session()
    first, second = session.user("one root"), session.user("another", parent=None)
    session.add("custom", "y", id="x")
    session.add("custom", "x", id="y")
    session.add("custom", "self", id="self")
    leaf = session.user("in a circle", parent="x")
    assert ids(get(pibus, "session", file=session.save().file)["entries"]) == ["y", "x", leaf]
    nodes = get(pibus, "session/tree", file=session.file)["nodes"]
    parents = {first: None, second: None, "x": "y", "y": None, "self": None, leaf: "x"}
    assert {node["id"]: node["parentId"] for node in nodes} == parents


def test_a_compacted_session_keeps_all_history_and_shows_the_boundary(pibus, new_session):
    session = new_session().chat("old", "older")
    cut = session.add("compaction", summary="so far", firstKeptEntryId="none", tokensBefore=9)
    session.chat("new")
    assert get(pibus, "session", file=session.file)["entries"] == session.entries
    turns = get(pibus, "session/outline", file=session.file)["turns"]
    assert [(turn["kind"], turn["text"], turn["index"]) for turn in turns] == [
        ("prompt", "old", 0),
        ("compaction", "so far", 2),
        ("prompt", "new", 3),
    ]
    assert turns[1]["id"] == cut


async def test_what_a_terminal_appends_appears_live_and_the_next_prompt_follows_it(
    pibus, model, new_session, open_tab
):
    session = new_session().chat("hello", "hi")
    tab = await open_tab(pibus, file=session.file)
    for words in ("from the terminal", "and again"):
        session.chat(words)
        await tab.until(lambda words=words: words in tab.screen.texts("user"))
    prompt = model.script(Turn(say="Seen."))
    await tab.run(prompt)
    entries = get(pibus, "session", file=session.file)["entries"]
    assert entries[:4] == session.entries
    assert entries[-1]["message"]["content"][0]["text"] == "Seen."


async def test_the_index_follows_a_file_that_is_rewritten_shortened_moved_and_deleted(
    pibus, project, new_session, notices
):
    """No request is made before each notice, so it is the file's events that bring it."""

    async def announced(**expected):
        def rows():
            return [row for notice in notices for row in notice.get("sessions", ())]

        await until(lambda: any(expected.items() <= row.items() for row in rows()))
        notices.clear()

    session = new_session().chat("apple", "pie", "more")
    await announced(file=session.file, title="apple", messageCount=3)
    assert len(found(pibus, "apple", cwd=project)) == 1

    session.path.write_bytes(session.path.read_bytes().replace(b"apple", b"lemon"))
    await announced(file=session.file, title="lemon", messageCount=3)
    assert (found(pibus, "apple", cwd=project), len(found(pibus, "lemon", cwd=project))) == ([], 1)

    os.truncate(session.path, len(b"".join(session.lines[:2])))
    await announced(file=session.file, messageCount=1)
    assert get(pibus, "usage", cwd=project)["total"]["cost"] == 0

    moved = session.path.parent.rename(pibus.sessions / f"moved{project.name}") / session.path.name
    await announced(file=str(moved), title="lemon")
    assert listed(pibus, project) == [str(moved)]
    [hit] = get(pibus, "search", q="lemon", cwd=project)["hits"]
    assert hit["file"] == str(moved)

    moved.unlink()
    await until(lambda: any(hit["key"] in notice.get("removed", ()) for notice in notices))
    assert (listed(pibus, project), found(pibus, "lemon", cwd=project)) == ([], [])
    assert pibus.http.get("/api/session", params={"file": moved}).status_code == 404


def test_a_longer_rewrite_is_not_taken_for_an_append(pibus, new_session):
    session = new_session().chat("x" * 9000, "middle", "y" * 9000)
    get(pibus, "session", file=session.file)
    session.entries[1]["message"]["content"][0]["text"] = "the middle, now longer"
    session.path.write_bytes(b"".join(session.lines))
    assert get(pibus, "session", file=session.file)["entries"] == session.entries


async def test_a_change_that_sends_no_event_is_found(pibus, project, new_session, notices):
    session = new_session().chat("hello")
    assert listed(pibus, project, "messageCount") == [1]
    # Events go to the folder of the name that was opened.
    (other_name := project / "link").hardlink_to(session.path)
    session.user("again")
    with other_name.open("ab") as file:
        file.write(session.lines[-1])
    rows = lambda: [row for notice in notices for row in notice.get("sessions", ())]  # noqa: E731
    await until(lambda: any((r["file"], r["messageCount"]) == (session.file, 2) for r in rows()))


def test_what_is_no_session_is_left_out_and_says_why(pibus, project, new_session):
    session = new_session().chat("hello")
    folder = session.path.parent
    (folder / "data.jsonl").write_bytes(line({"rows": 1}) + line(session.header))
    (folder / "empty.jsonl").touch()
    (folder / "folder.jsonl").mkdir()
    assert listed(pibus, project) == [session.file]
    indexer, logged = pibus.pid("indexer"), len(pibus.log)

    def watcher_stumbles():  # the watcher takes a moment to cover a new folder
        (folder / os.fsdecode(b"\xff.jsonl")).write_bytes(session.path.read_bytes())
        return "file events were lost" in pibus.log[logged:]

    until_sync(watcher_stumbles)
    assert (listed(pibus, project), pibus.pid("indexer")) == ([session.file], indexer)
    response = pibus.http.get("/api/session", params={"file": folder / "data.jsonl"})
    assert (response.status_code, "header" in response.json()["error"]) == (400, True)


def test_no_link_leads_out_of_the_store(pibus, project, new_session):
    session = new_session().chat("inside")
    outside = project / "outside.jsonl"
    outside.write_bytes(session.path.read_bytes().replace(b"inside", b"secret"))
    (link := session.path.with_name("link.jsonl")).symlink_to(outside)
    (folder := pibus.sessions / f"link{project.name}").symlink_to(project)
    sibling = Path(f"{pibus.sessions}-too/a.jsonl")
    for file in (link, folder / outside.name, f"{pibus.sessions}/../../a.jsonl", sibling):
        for route in ("session", "session/tree", "session/export", "search", "usage"):
            response = pibus.http.get(f"/api/{route}", params={"file": str(file), "q": "secret"})
            assert response.status_code == 403, (route, file)
    assert (listed(pibus, project), found(pibus, "secret", cwd=project)) == ([session.file], [])
    session.path.unlink()
    session.path.symlink_to(outside)
    until_sync(lambda: not listed(pibus, project))
    folder.unlink()


async def test_many_files_at_once_are_announced_as_a_scan(pibus, project, notices):
    sessions = [Session(project, project).chat("hello") for _ in range(120)]
    sessions[0].path.parent.rename(folder := pibus.sessions / f"many{project.name}")
    await until(lambda: any(n.get("scan", {}).get("stage") == "done" for n in notices))
    assert listed(pibus, project, "messageCount") == [1] * 120
    assert any(notice["type"] == "sessions_changed" for notice in notices)
    shutil.rmtree(folder)
    assert listed(pibus, project) == []
