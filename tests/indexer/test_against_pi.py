"""What the index says of a file is what pi says of it."""

import asyncio
import json
import random

import pytest

from tests.indexer.files import get, ids, text, usage
from tests.support.model import MODEL, PROVIDER
from tests.support.programs import pi_command
from tests.support.screen import text_of


@pytest.fixture
async def ask_pi(pibus, project):
    pipe = asyncio.subprocess.PIPE
    pi = await asyncio.create_subprocess_exec(
        *pi_command(),
        "--mode",
        "rpc",
        env=pibus.env,
        cwd=project,
        stdin=pipe,
        stdout=pipe,
        limit=2**24,
    )

    async def ask(kind, **fields):
        pi.stdin.write(json.dumps({"type": kind, **fields}).encode() + b"\n")
        while (reply := json.loads(await pi.stdout.readline()))["type"] != "response":
            pass
        assert reply["success"], reply
        return reply.get("data")

    yield ask
    pi.stdin.close()
    await pi.wait()


def grow(session, rng):
    """Add one entry of any type, mostly at the end, sometimes anywhere or as a new root."""
    known = ids(session.entries)
    parent = rng.choices([known[-1], rng.choice(known), None], [30, 4, 1])[0]
    by_id, path = {entry["id"]: entry for entry in session.entries}, []
    at = parent
    while at:
        path.append(at)
        at = by_id[at]["parentId"]
    words, spent = f"text {len(known)}", usage(rng.randrange(99), rng.randrange(99) / 64)
    target = rng.choice(path or known)
    roles = {name: by_id[name].get("message", {}).get("role") for name in path}
    edited = rng.choice(
        [n for n in path if roles[n] in ("user", "assistant", "toolResult")] or ["x"]
    )
    kept = {"summary": words, "firstKeptEntryId": target, "tokensBefore": 9, "usage": spent}
    system = {"systemMessage": {"role": "system", "content": "", "timestamp": 1}}
    result = {"toolCallId": "c", "toolName": "x", "isError": False, "usage": spent}
    rng.choice(
        [
            *[lambda: session.user(words, parent)] * 4,
            *[lambda: session.answer(words, parent=parent, tokens=rng.randrange(99))] * 4,
            lambda: session.message("toolResult", [text(words)], parent, **result),
            lambda: session.message("system", words, parent),
            lambda: session.add("thinking_level_change", parent, thinkingLevel="low"),
            lambda: session.add("usage", parent, kind="warm", provider="p", model="m", usage=spent),
            lambda: session.add("compaction", parent, **kept, **rng.choice([{}, system])),
            lambda: session.add(
                "branch_summary", parent, fromId=target, summary=words, usage=spent
            ),
            lambda: session.add("custom", parent, customType="x", data={"usage": spent}),
            lambda: session.add("custom_message", parent, customType="x", content=words),
            lambda: session.add("context_edit", parent, targetId=edited, replacement=None),
            lambda: session.add("label", parent, targetId=target, label=words),
            lambda: session.add("session_info", parent, name=words),
            lambda: session.add("of_the_future", parent, usage=spent),
        ]
    )()


async def test_branch_state_and_usage_are_pis_on_generated_trees(
    pibus, new_session, ask_pi, open_tab
):
    for seed in range(12):
        session, rng = new_session(), random.Random(seed)
        session.add("model_change", provider=PROVIDER, modelId=MODEL)
        for _ in range(60):
            grow(session, rng)
        # Without these on its branch, pi would append them on loading the file.
        session.add("model_change", provider=PROVIDER, modelId=MODEL)
        session.add("thinking_level_change", thinkingLevel="high")
        page = get(pibus, "session", file=session.save().file)
        total = get(pibus, "usage", file=session.file)["total"]
        saved = await (await open_tab(pibus, file=session.file)).data("get_state")

        await ask_pi("switch_session", sessionPath=session.file)
        known = await ask_pi("get_entries")
        by_id, branch, at = {entry["id"]: entry for entry in known["entries"]}, [], known["leafId"]
        while at:
            branch.insert(0, by_id[at])
            at = by_id[at]["parentId"]
        assert page["entries"] == branch
        ours = [entry["message"] for entry in page["entries"] if entry["type"] == "message"]
        given = (await ask_pi("get_messages"))["messages"]
        spoken = [message for message in given if message["role"] in ("user", "assistant")]
        assert [message for message in ours if message in spoken] == spoken
        state = await ask_pi("get_state")
        for field in ("sessionId", "sessionName", "messageCount", "thinkingLevel"):
            assert saved.get(field) == state.get(field), (seed, field)
        assert page["model"]["id"] == state["model"]["id"]
        stats, row = await ask_pi("get_session_stats"), page["session"]
        assert row["messageCount"] == stats["totalMessages"]
        assert row["tokens"] == total["tokens"] == stats["tokens"].pop("total")
        assert row["cost"] == total["cost"] == stats["cost"]
        assert stats["tokens"].items() <= total.items()


@pytest.mark.parametrize("version", [1, 2])
async def test_an_old_file_reads_as_pi_migrates_it(pibus, new_session, ask_pi, version):
    session = new_session(version=version)
    session.user("first")
    kept = session.answer("second")
    session.message("hookMessage", "from a hook", customType="x", display=True)
    cut = {"firstKeptEntryId": kept} if kept else {"firstKeptEntryIndex": 2}
    session.add("compaction", summary="so far", tokensBefore=9, **cut)
    session.add("thinking_level_change", thinkingLevel="high")
    written = session.save().path.read_bytes()
    ours = get(pibus, "session", file=session.file)["entries"]
    assert session.path.read_bytes() == written
    assert text_of(ours[1]["message"]) == "second"

    await ask_pi("switch_session", sessionPath=session.file)
    theirs = (await ask_pi("get_entries"))["entries"]
    renamed = json.dumps(ours)
    for mine, pis in zip(ids(ours), ids(theirs), strict=False):
        renamed = renamed.replace(f'"{mine}"', f'"{pis}"')
    assert json.loads(renamed) == theirs[: len(ours)]
    assert get(pibus, "session", file=session.file)["entries"] == theirs
