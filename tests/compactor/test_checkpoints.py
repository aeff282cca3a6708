"""A checkpoint's life, in real pi."""

import asyncio
import json
import subprocess

import pytest

from tests.compactor.marked import SUMMARY, marks_in
from tests.support.model import Gate, Turn
from tests.support.programs import clean_environment, pi_command
from tests.support.waiting import SECONDS, until

ADDS_CONTEXT = """
pi.on("context", ({ messages }) => ({
  messages: [{ role: "user", content: "From another extension", timestamp: 1 }, ...messages],
}));
"""
EDITS_FIRST_PROMPT = """
let asked = false;
pi.registerCommand("redact", { handler: async () => { asked = true; } });
pi.on("turn_end", ({ entries }, ctx) => {
  if (!asked) return;
  asked = false;
  const { id } = ctx.sessionManager.getBranch().find((e) => e.message?.role === "user");
  const edit = { type: "context_edit", targetId: id, replacement: { content: "Redacted" } };
  return { entries: [...entries, edit] };
});
"""


def settled(session, count=1):
    return session.tab.until(lambda: len(session.tab.of_type("agent_settled")) >= count)


@pytest.mark.parametrize("commit_at", ["turn", "settled"])
async def test_every_message_is_in_the_request_or_its_summary(begin, model, commit_at):
    session = await begin(commitAt=commit_at, extension=ADDS_CONTEXT)
    write = Turn(tools=[("write", {"path": "early.py", "content": "x"})])
    await session.run(write, *session.steps(24, delay=0.02))
    await session.run(*session.steps(24, delay=0.02))

    assert len(session.checkpoints) >= 3
    assert session.last_request_is_summarized()
    session.assert_nothing_lost()
    assert all("From another extension" in r.user_texts for r in session.requests)
    last = session.entries("compaction")[-1]
    assert last["details"]["modifiedFiles"] == ["early.py"]
    assert "<modified-files>\nearly.py" in last["summary"]
    conversations = [r.user_texts[0].partition("</conversation>")[0] for r in model.summaries]
    assert sum("mark1x" in text for text in conversations) == 1
    await session.assert_all_paid_once()


async def test_a_summary_that_ends_between_a_call_and_its_result_makes_nobody_wait(begin):
    session = await begin()
    summary = session.hold_summary()
    tool = ("bash", {"command": "touch started; until [ -e go ]; do sleep 0.02; done"})
    prompt = session.prompt(*session.steps(11), Turn(tools=[tool]))
    await session.tab.data("prompt", message=prompt)
    await until(lambda: summary.reached() and (session.project / "started").exists())
    summary.release()
    await session.reaches("ready")
    (session.project / "go").touch()
    await settled(session)

    assert session.origins == ["pibus"]
    assert not session.tab.of_type("compaction_start")
    assert session.last_request_is_summarized()
    session.assert_nothing_lost()


async def test_by_default_about_ten_thousand_recent_tokens_are_kept(begin, model):
    session = await begin(
        pi={"reserveTokens": 16_384, "keepRecentTokens": 20_000}, softThresholdPercent=12
    )
    await session.run(*session.steps(10, tokens=2000))
    assert not model.summaries
    await session.tab.run(model.script(Turn(say="." * 16_000)))
    await session.reaches("ready")
    await session.run()
    assert 9000 < session.requests[-1].prompt_tokens - session.requests[0].prompt_tokens < 11_500


async def test_a_checkpoint_outlives_pi_and_is_applied_before_it_is_committed(begin, pibus, model):
    session = await begin()
    await session.make_ready()
    before = session.entries()
    pibus.http.post("/api/agents/stop", json={"file": session.tab.file}).raise_for_status()

    await session.tab.data("prompt", message=model.script(Turn(say="Done", gate=(gate := Gate()))))
    await until(gate.reached)
    assert session.last_request_is_summarized()
    assert not session.origins
    gate.release()
    await settled(session, 2)
    await session.run()  # its last usage is from before the compaction

    assert session.origins == ["pibus"]
    assert len(model.summaries) == 1
    assert session.entries()[: len(before)] == before
    session.assert_nothing_lost()


@pytest.mark.parametrize("ending", ["settles", "abort"])
async def test_settled_commits_when_the_run_ends_and_plain_pi_resumes(begin, pibus, ending):
    session = await begin(commitAt="settled")
    await session.make_ready()
    prompt = session.prompt(*session.steps(2, tokens=10), Turn(say="End", gate=(gate := Gate())))
    await session.tab.data("prompt", message=prompt)
    await until(gate.reached)
    assert session.last_request_is_summarized()
    assert not session.origins
    gate.release() if ending == "settles" else await session.tab.data("abort")
    await settled(session, 2)
    assert session.origins == ["pibus"]

    await asyncio.to_thread(plain_pi, pibus, session)
    assert session.last_request_is_summarized()
    session.assert_nothing_lost()


def plain_pi(pibus, session):
    subprocess.run(
        [*pi_command(), "--session", session.tab.file, "-p", "In a terminal"],
        env=clean_environment(pibus.agent),
        cwd=session.project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=SECONDS,
        check=True,
    )


async def test_a_summary_never_hides_what_terminal_pi_has_added_meanwhile(begin, pibus, model):
    session = await begin()
    summary = session.hold_summary()
    await session.run(*session.steps(11))
    await until(summary.reached)
    await asyncio.to_thread(plain_pi, pibus, session)
    summary.release()
    await until(lambda: model.summaries[0].ended_at)
    await session.run()
    assert "In a terminal" in session.requests[-1].user_texts


async def test_a_late_summary_is_awaited_and_a_message_sent_meanwhile_follows_once(begin, model):
    session = await begin()
    summary = session.hold_summary()
    await session.tab.data("prompt", message=session.prompt(*session.steps(23, delay=0.01)))
    await session.tab.until(lambda: session.tab.of_type("compaction_start"))
    await session.tab.data("prompt", message="Sent meanwhile")
    await until(summary.reached)
    assert len(model.summaries) == 1
    summary.release()
    await session.tab.until(lambda: "Echo: Sent meanwhile" in session.tab.screen.texts("assistant"))

    assert session.origins[0] == "pibus"
    assert session.entries("compaction")[0]["details"]["pibus"]["waitedMs"] > 0
    assert session.tab.screen.texts("user").count("Sent meanwhile") == 1
    session.assert_nothing_lost()


async def test_crossing_both_thresholds_at_once_compacts_once(begin, model):
    session = await begin(hookWaitTimeoutMs=30_000)
    await session.run(*session.steps(7), *session.steps(1, tokens=16_000))
    said = [e["type"] for e in session.entries() if e["type"] in ("message", "compaction")]
    before_answer = said[: len(said) - said[::-1].index("message")]
    assert before_answer.count("compaction") == 1
    assert (
        sum("mark1x" in r.user_texts[0].split("</conversation>")[0] for r in model.summaries) == 1
    )
    session.assert_nothing_lost()
    await session.assert_all_paid_once()


async def test_a_checkpoint_is_void_on_another_branch(begin):
    session = await begin()
    await session.make_ready()
    results = [e for e in session.entries("message") if e["message"]["role"] == "toolResult"]
    await session.tab.data("navigate_tree", entryId=results[1]["id"])
    await session.run()

    assert not session.last_request_is_summarized()
    assert not marks_in(results[2]) & marks_in(session.requests[-1].messages)
    assert not session.origins
    await session.event("void")


async def test_an_edit_in_its_range_voids_a_summary_that_is_still_paid_for(begin):
    session = await begin(extension=EDITS_FIRST_PROMPT)
    summary = session.hold_summary()
    await session.run(*session.steps(11))
    await until(summary.reached)
    await session.tab.data("prompt", message="/redact")
    await session.run()
    summary.release()
    await session.reaches("ready")
    await session.run()

    first_prompt = marks_in(session.requests[0].messages)
    assert session.last_request_is_summarized()
    assert not first_prompt & marks_in(session.requests[-1].messages)
    assert (await session.event("failed"))["reason"] == "void"
    await session.assert_all_paid_once()


@pytest.mark.parametrize(
    ("mode", "instructions", "origin"),
    [
        ("threshold", None, "pi"),
        ("threshold-and-manual", None, "pibus"),
        ("threshold-and-manual", "Keep the names", "pi"),
    ],
)
async def test_a_manual_compaction_reuses_only_when_told_to(begin, mode, instructions, origin):
    session = await begin(precomputeMode=mode)
    await session.make_ready()
    await session.tab.data("compact", customInstructions=instructions)
    await session.run()

    assert session.origins == [origin]  # and the older checkpoint did not follow it
    summary = session.entries("compaction")[0]["summary"]
    assert SUMMARY in summary
    assert summary in session.requests[-1].user_texts[0]
    session.assert_nothing_lost()


async def test_a_summary_goes_to_the_provider_as_pis_own_would(begin, model):
    header = 'pi.on("before_provider_headers", (event) => { event.headers["x-team"] = "blue"; });'
    session = await begin(extension=header)
    path = session.project / ".pi" / "settings.json"
    retry = {"enabled": False, "provider": {"maxRetries": 1}}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"retry": retry}))
    session.next_summaries.append({"status": 503})
    await session.run(*session.steps(3, tokens=3000))
    await session.tab.until(lambda: session.checkpoints)

    sent = [(request.status, request.headers.get("x-team")) for request in model.summaries]
    assert sent[:2] == [(503, "blue"), (200, "blue")]
