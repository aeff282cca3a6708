import json
import random
from datetime import timedelta

import pytest

from pibus_indexer.search import hit_finder
from pibus_indexer.search.words import fold, tidy
from pibus_proto.api.index_api import SearchQuery
from tests.indexer.files import START, Session, found, get, text


@pytest.mark.parametrize(
    ("written", "typed", "marked"),
    [
        ("call getUserById now", "USERBY", "UserBy"),
        ("x = a?.b ?? c", "?.b ??", "?.b ??"),
        ("(x) => y", "=>", "=>"),
        ("un Café crème", "cafe CREME", "Café crème"),
        ("un cafe", "cafe\u0301", "cafe"),
        ("die Straße ﬁndet Ende", "strasse findet e", "Straße ﬁndet E"),
        ("ПРИВЕТ, мир", "привет", "ПРИВЕТ"),
        ("请修复登录页面", "登", "登"),
        ("请修复登录页面", "登录", "登录"),
        ("用pibus打开，谢谢", "bus打开,", "bus打开，"),
        ("ship it 🚀", "🚀", "🚀"),
        ("two\n   lines", "two lines", "two lines"),
        ('say "a" OR b* NEAR(c) 100%_', '"a" OR b* NEAR(c) 100%_', '"a" OR b* NEAR(c) 100%_'),
        ("C:\\dir\\it's", "\\dir\\it'", "\\dir\\it'"),
        ("a" * 90 + "needle" + "b" * 900, "aneedleb", "aneedleb"),
    ],
)
def test_text_is_found_as_it_was_typed(pibus, project, new_session, written, typed, marked):
    session = new_session().chat("other", written)
    [hit] = get(pibus, "search", q=typed, cwd=project)["hits"]
    assert (hit["file"], hit["entryId"]) == (session.file, session.entries[1]["id"])
    assert (hit["parts"][1], "".join(hit["parts"])) == (marked, hit["snippet"])


def test_nothing_typed_is_syntax(pibus, project, new_session):
    session = new_session().chat("alpha beta 登录")
    for typed in (
        "alpha OR x",
        "alp*",
        "a_pha",
        "al%",
        '"alpha"',
        "-x",
        "k:usual",
        "录登",
        "\0",
        " ",
    ):
        assert found(pibus, typed, cwd=project) == [], typed
    assert found(pibus, "beta alpha", cwd=project) == []
    assert found(pibus, "beta alpha", cwd=project, words=True) == [session.entries[0]["id"]]


def test_tool_output_is_searched_on_request_and_each_entry_is_one_hit(pibus, project, new_session):
    def call(**arguments):
        return {"type": "toolCall", "id": "c", "name": "tool", "arguments": arguments}

    session = new_session()
    session.add("session_info", name="a former kiwi")
    session.add("session_info", name="Kiwi notes")
    session.user("kiwi?")
    session.answer("kiwi!", call(content="kiwi again"))
    session.answer("", call(command="grep kiwi"))
    session.answer("", call(path="src/kiwi.py"))
    session.result(text("kiwi: 3 matches"))
    session.answer("", {"type": "thinking", "thinking": "kiwi, then"})
    session.message("system", "kiwi is in the prompt")
    session.save()

    def kinds(**query):
        return [hit["kind"] for hit in get(pibus, "search", q="kiwi", cwd=project, **query)["hits"]]

    assert kinds() == ["path", "command", "answer", "prompt", "title"]
    assert kinds(tools=True) == ["thinking", "output", *kinds()]


def test_a_search_narrows_and_pages_newest_first(pibus, project, new_session):
    word = project.name
    sessions = [new_session(at=START + timedelta(hours=n)).chat(word, word) for n in (1, 2)]
    elsewhere = Session(pibus.sessions, pibus.new_project()).chat(word)
    newest_first = [e["id"] for s in (elsewhere, *sessions) for e in s.entries][::-1]
    assert found(pibus, word) == newest_first
    assert found(pibus, word, cwd=project) == newest_first[:4]
    assert found(pibus, word, file=sessions[0].file) == newest_first[2:4]
    first = get(pibus, "search", q=word, limit=3)
    assert found(pibus, word, cursor=first["next"]) == newest_first[3:]
    assert get(pibus, "search", q=word, limit=5)["next"] is None


async def test_the_index_finds_exactly_what_reading_everything_finds(own, monkeypatch):
    monkeypatch.setattr(hit_finder, "_SECONDS", 600)
    monkeypatch.setattr(hit_finder, "_FIRST_TRY", 20)
    rng = random.Random(4)
    alphabet = [*"aabbc_1 .(\"'\\/\n\t\x1b", *"éÉß登录の한→😀ａ²½\u0301\u00a0", "q" * 40, "=" * 70]
    session = own.session()
    texts = {}
    for _ in range(150):
        words = "".join(rng.choices(alphabet, k=rng.randrange(1, 40)))
        texts[session.user(words)] = words
    session.save()
    folded = {name: fold(tidy(words)) for name, words in texts.items()}
    async with own.open() as index:
        for _ in range(250):
            words = rng.choice(list(texts.values()))
            start = rng.randrange(len(words))
            typed = words[start : start + rng.choice([1, 2, 3, 5, 8, 60, 200])]
            needle = fold(tidy(typed)).strip()
            hits = json.loads(await index.search(SearchQuery(typed, limit=1000)))["hits"]
            expected = [name for name in reversed(folded) if needle and needle in folded[name]]
            assert [hit["entryId"] for hit in hits] == expected, typed
            assert all(needle in fold(hit["parts"][1]) for hit in hits), typed


async def test_a_search_that_runs_out_of_time_goes_on_from_its_cursor(own, monkeypatch):
    monkeypatch.setattr(hit_finder, "_SECONDS", -1)
    session = own.session().chat("a b", "b a", "b a", "a b", "b a")
    pages, cursor = [], None
    async with own.open() as index:
        while not pages or cursor:
            page = json.loads(await index.search(SearchQuery("a b", cursor=cursor)))
            pages.append([hit["entryId"] for hit in page["hits"]])
            cursor = page["next"]
    assert pages == [[], [session.entries[3]["id"]], [], [], [session.entries[0]["id"]], []]


async def test_titles_and_search_have_what_was_typed_and_no_markup(own):
    skill = '<skill name="review" location="/s/SKILL.md">\nBe thorough.\n</skill>'
    file = '<file name="notes.txt">\nkiwi\n</file>'
    titles = {
        f"{skill}\n\nthe login\n\n{file}": "/skill:review the login",
        f"{skill}\n\n{file}": "/skill:review",
        skill: "/skill:review",
        file: "notes.txt",
        "<skill> is a tag": "<skill> is a tag",
    }
    files = {own.session().chat(prompt).file: title for prompt, title in titles.items()}
    async with own.open() as index:

        async def count(typed, **options):
            return len(json.loads(await index.search(SearchQuery(typed, **options)))["hits"])

        assert {file: row.title for file, row in index.listing.rows.items()} == files
        assert [await count(q) for q in ("/skill:review", "kiwi", "notes.txt")] == [3, 3, 3]
        assert [await count(q) for q in ("location=", "file name", "</", "thorough")] == [0] * 4
        assert await count("thorough", tools=True) == 3


async def test_a_fork_is_titled_by_its_first_own_prompt(own):
    fork = own.session(parentSession="/parent.jsonl", timestamp="2026-03-02T00:00:00.000Z")
    fork.chat("copied", "yes", "copied too", "yes")
    async with own.open() as index:
        assert index.listing.row(fork.file).title == "copied"
        fork.at += timedelta(days=1)
        fork.chat("its own", "yes", "later")
        await own.catch_up(index)
        row = index.listing.row(fork.file)
        assert (row.title, row.first_user) == ("its own", "copied")
