import json
import random
from datetime import timedelta

import pytest

from pibus_indexer.search import hit_finder, stretches, updater
from pibus_indexer.search.words import SearchText, fold, tidy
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


async def pages_of(index, typed, **options):
    pages, cursor = [], None
    while not pages or cursor:
        page = json.loads(await index.search(SearchQuery(typed, cursor=cursor, **options)))
        pages.append(page["hits"])
        cursor = page["next"]
    return pages


async def test_the_index_finds_exactly_what_reading_everything_finds(own, monkeypatch):
    monkeypatch.setattr(stretches, "STRETCH_BYTES", 3000)
    monkeypatch.setattr(updater, "STRETCH_BYTES", 3000)
    rng = random.Random(4)
    alphabet = [*"aabbc_1 .:(\"'\\/\n\t\x1b", *"éÉß登录の한→😀ａ²½\u0301\u00a0", "q" * 40, "=" * 70]
    alphabet += ["の\u3099", "か\u3099", "\u1112\u1161", "Ab"]
    sessions = [own.session() for _ in range(3)]
    texts, outputs, times = {}, set(), rng.sample(range(10**5), 180)

    def write(count):
        for _ in range(count):
            session = rng.choice(sessions)
            session.at = START + timedelta(seconds=(at := times.pop()) - 50_000)
            some = rng.sample(alphabet, rng.choice([5, len(alphabet)]))
            words = "".join(rng.choices(some, k=rng.randrange(1, 40)))
            if rng.random() < 0.3:
                outputs.add(name := session.result(text(words)))
            else:
                name = session.user(words)
            texts[at] = name, words, fold(tidy(words))
            if rng.random() < 0.1:  # as another program would write it
                session.append(json.dumps(session.entries[-1]).encode() + b"\n")
                session._saved += 1
            session.save()

    async def compare(index):
        for _ in range(85):
            words = rng.choice(list(texts.values()))[1]
            start = rng.randrange(len(words))
            typed = words[start : start + rng.choice([1, 2, 3, 5, 8, 60, 200])]
            needle, tools = fold(tidy(typed)).strip(), rng.random() < 0.5
            monkeypatch.setattr(hit_finder, "_SECONDS", rng.choice([600, -1]))
            pages = await pages_of(index, typed, tools=tools, limit=rng.choice([20, 1000]))
            hits = [hit for page in pages for hit in page]
            expected = [
                name
                for _, (name, _, folded) in sorted(texts.items(), reverse=True)
                if needle and needle in folded and (tools or name not in outputs)
            ]
            assert [hit["entryId"] for hit in hits] == expected, typed
            assert all(needle in fold(hit["parts"][1]) for hit in hits), typed

    for session in sessions:
        session.save()
    async with own.open() as index:
        for _ in range(2):  # with nothing in the index, with half of it, and with all
            async with index.search_updater._writing:
                write(90)
                await compare(index)
            await own.catch_up(index)
        await compare(index)


async def test_a_search_that_runs_out_of_time_goes_on_from_its_cursor(own, monkeypatch):
    monkeypatch.setattr(hit_finder, "_SECONDS", -1)
    texts = "a b", "b a", "b a", "a b", "b a"
    names = [
        own.session(at=START + timedelta(hours=n)).chat(words).entries[0]["id"]
        for n, words in enumerate(texts)
    ]
    async with own.open() as index:
        pages = [[hit["entryId"] for hit in page] for page in await pages_of(index, "a b")]
    assert pages == [[], [names[3]], [], [], [names[0]]]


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


def test_an_accent_or_an_escape_is_noticed_wherever_it_stands():
    wanted = SearchText("cafe", any_order=False)
    for place in range(500, 520):
        before = "→" + "x" * place
        assert wanted.may_be_in(f"{before}café".encode())
        assert wanted.may_be_in(rf"{before}\u0001 caf\u00e9".encode())
        assert not wanted.may_be_in(rf"{before}caf→ \u0001".encode())
