import base64
from datetime import timedelta

import httpx
import nats
import pytest

from pibus_proto import subjects
from pibus_proto.log.cursor import Cursor
from tests.indexer.files import START, Session, get, ids, listed, text


@pytest.fixture
def forked(new_session):
    """a b c d, and from b on the active branch e f."""
    session = new_session()
    session.user("a")
    b = session.answer("b", model="old")
    session.user("c")
    session.answer("d", model="left")
    session.user("e", parent=b)
    session.user("f")
    return session.save()


@pytest.mark.parametrize(
    ("query", "expected", "start", "at_end"),
    [
        ({}, "abef", 0, True),
        ({"limit": 3}, "bef", 1, True),
        ({"limit": 9}, "abef", 0, True),
        ({"limit": 1, "before": "e"}, "b", 1, False),
        ({"before": "a"}, "", 0, False),
        ({"limit": 2, "after": "a"}, "be", 1, False),
        ({"after": "f"}, "", 4, True),
        ({"limit": 3, "around": "b"}, "abe", 0, False),
        ({"limit": 3, "around": "f"}, "bef", 1, True),
        ({"limit": 2, "around": "d"}, "cd", 2, True),
        ({"leaf": "c"}, "abc", 0, True),
        ({"leaf": "d", "after": "b", "limit": 1}, "c", 2, False),
    ],
)
def test_a_page_lies_where_it_was_asked_for(pibus, forked, query, expected, start, at_end):
    names = dict(zip("abcdef", ids(forked.entries), strict=True))
    page = get(pibus, "session", file=forked.file, **{k: names.get(v, v) for k, v in query.items()})
    assert ids(page["entries"]) == [names[letter] for letter in expected]
    assert (page["start"], page["hasBefore"], page["hasAfter"]) == (start, start > 0, not at_end)
    assert page["cursor"] == (str(Cursor(leaf=page["leafId"])) if at_end else None)
    assert page["active"] == (page["leafId"] == names["f"])
    assert page["model"]["id"] == ("left" if page["leafId"] == names["d"] else "old")


async def test_reading_a_new_session_is_no_news_that_would_make_its_tab_read_it_again(
    pibus, project, open_tab
):
    bus = await nats.connect(pibus.nats_url)
    tab = await open_tab(pibus, cwd=project)
    news = await bus.subscribe(subjects.file_changed(tab.of_type("backfill_start")[0]["key"]))
    await bus.flush()
    assert get(pibus, "session", file=tab.file)["entries"] == []
    await bus.flush()  # the indexer sends its news before its answer
    assert news.pending_msgs == 0
    await bus.close()


def test_a_page_that_cannot_be_had_says_why(pibus, forked):
    a, _, c, *_, f = ids(forked.entries)
    for query, status, cause in [
        ({"before": "nothing"}, 404, "no entry 'nothing'"),
        ({"around": c, "leaf": f}, 404, "not on the branch"),
        ({"before": a, "after": a}, 400, "only one"),
        ({"limit": 0}, 400, "limit"),
    ]:
        response = pibus.http.get("/api/session", params={"file": forked.file, **query})
        assert (response.status_code, cause in response.json()["error"]) == (status, True)


def test_a_page_never_lags_the_file(pibus, new_session):
    session = new_session()
    for number in range(30):
        page = get(pibus, "session", file=session.chat(str(number)).file, limit=1)
        assert page["entries"] == session.entries[-1:]


async def test_a_session_that_pi_has_not_written_is_empty(pibus, project, open_tab):
    page = get(pibus, "session", file=(await open_tab(pibus, cwd=project)).file)
    assert (page["header"], page["entries"], page["cursor"]) == (None, [], str(Cursor()))


def test_a_long_history_and_its_download_arrive_whole(pibus, new_session):
    session = new_session().chat(*(f"{n} 汉字 " * 20_000 for n in range(8)), "x" * 2_000_000, "end")
    assert get(pibus, "session", file=session.file)["entries"] == session.entries
    download = pibus.http.get("/api/session/export", params={"file": session.file})
    assert download.content == session.path.read_bytes()
    assert session.path.name in download.headers["content-disposition"]


def test_the_pieces_of_a_long_history_follow_its_branch(pibus, new_session):
    session = new_session()
    for _ in range(12):
        kept = session.user("x" * 130_000)
        session.answer("left behind")
        session.answer("on", parent=kept)
        session.save().append(b"\n")
        session.answer("é" * 70_000)
    expected = [e for e in session.save().entries if "left behind" not in str(e)]
    assert get(pibus, "session", file=session.file)["entries"] == expected
    assert get(pibus, "session", file=session.file, limit=20)["entries"] == expected[-20:]


def test_a_history_whose_file_is_rewritten_on_the_way_breaks_off(pibus, new_session):
    session = new_session()
    for _ in range(60):
        session.add("custom", data="x" * 500_000)
    with pibus.http.stream("GET", "/api/session", params={"file": session.save().file}) as response:
        session.path.write_bytes(b"".join(session.lines[:3]))
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()


def test_light_entries_leave_images_and_long_output_to_cacheable_requests(pibus, new_session):
    def image(kind):
        return {"type": "image", "data": base64.b64encode(b"<pixels>").decode(), "mimeType": kind}

    session = new_session()
    session.message("user", [text("look"), image("image/png"), image("text/html")])
    session.answer("long " * 9000)
    session.result(text("line\n" * 9000), details={"diff": "+" * 20_000})
    session.result(text("short"))
    prompt, answer, long, short = get(pibus, "session", file=session.save().file, light=1)[
        "entries"
    ]
    assert [answer, short] == session.entries[1::2]

    _, png, html = prompt["message"]["content"]
    picture = pibus.http.get(png["url"])
    assert (png["data"], picture.content) == ("", b"<pixels>")
    assert picture.headers["content-type"] == "image/png"
    assert "immutable" in picture.headers["cache-control"]
    assert pibus.http.get(html["url"]).headers["content-type"] == "application/octet-stream"

    assert long["message"]["content"] == [text("line\n" * 800)]
    assert "details" not in long["message"]
    assert pibus.http.get(long["omitted"]["url"]).json() == session.entries[2]
    session.path.write_bytes(session.path.read_bytes().replace(b"line", b"LINE"))
    assert pibus.http.get(long["omitted"]["url"]).status_code == 404


def test_a_brief_tree_keeps_prompts_forks_labels_and_ends(pibus, new_session):
    session = new_session()
    root, _, marked, _, fork = session.user("go"), *(session.answer(w) for w in "1234")
    left = session.answer("left")
    session.answer("right", parent=fork)
    leaf = session.add("label", targetId=marked, label="good")
    nodes = get(pibus, "session/tree", file=session.save().file, brief=True)["nodes"]
    assert [(n["id"], n["parentId"], n["hidden"], n["label"], n["active"]) for n in nodes] == [
        (root, None, 0, None, True),
        (marked, root, 1, "good", True),
        (fork, marked, 1, None, True),
        (left, fork, 0, None, False),
        (leaf, fork, 1, None, True),
    ]


def test_a_tree_without_internal_entries_has_no_branch_of_those_alone(pibus, new_session):
    session = new_session()
    root, first = session.user("go"), session.answer("1")
    session.add("custom", customType="pibus-branch")
    second = session.user("again", parent=first)
    end = session.answer("2")
    session.add("thinking_level_change", thinkingLevel="high")
    tree = get(pibus, "session/tree", file=session.save().file, brief=True, internal=False)
    shown = [(node["id"], node["parentId"]) for node in tree["nodes"]]
    assert shown == [(root, None), (second, root), (end, second)]


def test_markdown_has_the_branch_and_keeps_output_fenced(pibus, forked):
    forked.answer("**bold**", {"type": "toolCall", "name": "bash", "arguments": {"command": "ls"}})
    forked.result(text("```\n# not a heading"))
    query = {"file": forked.save().file, "format": "markdown"}
    markdown = pibus.http.get("/api/session/export", params=query).text
    assert "## User\n\ne\n\n## User\n\nf\n\n## Assistant\n\n**bold**" in markdown
    assert "\n\nc\n\n" not in markdown
    assert '"command": "ls"' in markdown
    assert "````\n```\n# not a heading\n````" in markdown


def test_markdown_closes_a_code_block_that_was_cut_off(pibus, new_session):
    session = new_session().chat(
        'Read\n\n<file name="a">\n1\n</file>', "- ```\n  a\n  ```\n\n~~~py\nx ="
    )
    session.add("message", message={"role": "bashExecution", "command": "false", "exitCode": 3})
    query = {"file": session.save().file, "format": "markdown"}
    markdown = pibus.http.get("/api/session/export", params=query).text
    assert markdown.startswith("# Read\n")
    assert "~~~py\nx =\n~~~\n\n## Shell" in markdown
    assert markdown.endswith("*Exit code 3*\n\n")


def test_the_list_is_paged_by_last_activity_and_describes_each_session(pibus, project, new_session):
    sessions = [new_session(at=START + timedelta(hours=n)).chat(f"s{n}") for n in range(5)]
    oldest = sessions[0]
    oldest.at += timedelta(days=1)
    oldest.answer("back again", model="newer", cost=0.25)
    oldest.add("session_info", name="Named")
    oldest.save()
    fork = new_session(at=START - timedelta(days=1), parentSession=oldest.file).chat("fork")
    rows, query = [], {}
    while (page := get(pibus, "sessions", cwd=project, limit=2, **query))["next"]:
        rows, query = rows + page["sessions"], {"cursor": page["next"]}
    rows += page["sessions"]
    assert [row["title"] for row in rows] == ["Named", "s4", "s3", "s2", "s1", "fork"]
    assert (page["total"], rows[-1]["file"], rows[-1]["parent"]) == (6, fork.file, oldest.file)
    expected = {"name": oldest.path.name, "id": oldest.header["id"], "firstUser": "s0"}
    expected |= {"timestamp": oldest.header["timestamp"], "messageCount": 2, "cost": 0.25}
    assert expected.items() <= rows[0].items()
    assert rows[0]["model"]["id"] == "newer"
    everything = get(pibus, "sessions", all=True)["sessions"]
    assert [row for row in everything if row["cwd"] == str(project)] == rows
    assert pibus.http.get("/api/sessions", params={"all": True, "cursor": "0"}).status_code == 400


def test_a_project_is_one_however_its_path_is_spelled(pibus, project):
    (real := project / "我的 项目").mkdir()
    (link := project / "link").symlink_to(real)
    files = {Session(pibus.sessions, cwd).chat("hello").file for cwd in (real, link)}
    assert set(listed(pibus, f"{link}/")) == set(listed(pibus, real)) == files
    [entry] = [p for p in get(pibus, "projects")["projects"] if p["cwd"].startswith(str(project))]
    assert (entry["name"], entry["sessionCount"], entry["exists"]) == (real.name, 2, True)
