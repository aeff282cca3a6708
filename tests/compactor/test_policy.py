"""The policy's laws, on any outline and on simulated runs."""

from dataclasses import dataclass

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pibus_compactor.growth import tokens_per_second
from pibus_compactor.policy import LEAST_GAIN_TOKENS, decide
from pibus_proto.compaction import Config, ContextOutline, Failures, Row, Situation

SYSTEM, SUMMARY, RESERVE = 2000, 1000, 16_384
seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def situation(rows, window=100_000, fixed=SYSTEM, **fields):
    outline = ContextOutline(
        model="m",
        window=window,
        hard_limit=window - RESERVE - max(4096, window // 50),
        reserve_tokens=RESERVE,
        keep_recent_tokens=20_000,
        tokens=fixed + sum(row.tokens for row in rows),
        rows=rows,
        **fields,
    )
    return Situation(Config(), outline, Failures(), 0)


def turns(count, tokens=1000, ms=1000):
    return [row for n in range(count) for row in turn(n, tokens, n * ms)]


def turn(number, tokens, at):
    said = Row(f"a{number}", "assistant", 50, at + 1, 1)
    return [said, Row(f"r{number}", "toolResult", tokens - 50, at + 1)]


@st.composite
def situations(draw):
    rows, at = [], 0
    for calls in draw(st.lists(st.integers(-1, 3), min_size=4, max_size=14)):
        for role in ["user"] if calls < 0 else ["assistant", *["toolResult"] * calls]:
            at += draw(st.integers(-10, 20_000))
            size = draw(st.integers(0, 12_000))
            rows.append(Row(f"e{len(rows)}", role, size, at, calls * (role == "assistant")))
    made = situation(
        rows[: len(rows) - draw(st.integers(0, 2))],
        draw(st.sampled_from([0, 8000, 64_000, 100_000, 200_000])),
        running=draw(st.booleans()),
        urgent=draw(st.booleans()),
        checkpoint=draw(st.sampled_from([None, "ready", "applied"])),
    )
    made.config = Config(soft_threshold_percent=draw(st.integers(0, 100)))
    return made


times = st.lists(st.integers(0, 100_000), max_size=5)


@settings(seeded, max_examples=200)
@given(situations(), times)
def test_a_plan_parts_no_call_from_its_result_and_is_worth_its_cost(given, times):
    decision, outline = decide(given, times), given.outline
    assert decision.status.start_at <= outline.window * given.config.soft_threshold_percent / 100
    if decision.plan is None:
        return
    end = [row.id for row in outline.rows].index(decision.plan.through) + 1
    covered = outline.rows[:end]
    assert sum(row.calls for row in covered) == sum(row.role == "toolResult" for row in covered)
    gain = sum(row.tokens for row in covered)
    assert gain >= LEAST_GAIN_TOKENS
    assert outline.tokens - gain < outline.hard_limit
    assert end < len(outline.rows) or decision.plan.min_tail

    for phase, fields in [
        ("summarizing", {"summarizing": True}),
        ("unfit", {"checkpoint": "unfit"}),
        ("cramped", {"cramped": True}),
        ("off", {"enabled": False}),
    ]:
        other = decide(replace(given, outline=replace(outline, **fields)), times)
        assert (other.status.phase, other.plan) == (phase, None)


def test_a_slow_session_starts_at_the_soft_threshold():
    assert not decide(situation(turns(157, ms=60_000), 200_000, running=True), [4000]).plan
    decision = decide(situation(turns(158, ms=60_000), 200_000, running=True), [4000])
    assert (decision.why.reason, decision.why.numbers["tail"]) == ("soft_threshold", 10_000)


def test_each_failure_doubles_the_pause_and_pi_is_not_kept_waiting_for_a_retry():
    given = replace(situation(turns(80)), failures=Failures(2, 0), now=119_000)
    assert decide(given, []).status.phase == "failed"
    given.now = 120_000
    assert decide(given, []).plan
    given.outline.urgent = True
    assert not decide(given, []).plan


def test_a_users_absence_does_not_slow_the_measured_growth():
    rows = [Row("old", "assistant", 100, -3_600_000), Row("u", "user", 10, 1), *turns(5)[2:]]
    assert tokens_per_second(rows, -(10**9), 8000) == 1000


@dataclass
class Run:
    waited_ms: float = 0
    summaries: int = 0


def simulate(window, rate, summary_ms, step, with_policy):
    """A steady run through eight windows, with pi's rule for compacting."""
    run, rows, now, job, compacted_at = Run(), [], 0, None, 0

    def cut(through):
        return rows[[row.id for row in rows].index(through) + 1 :]

    for number in range(8 * window // step):
        now += 1000 * step // rate
        rows += turn(number, step, now)
        full = SYSTEM + SUMMARY + sum(row.tokens for row in rows) > window - RESERVE
        if full or (job and job[0] <= now):
            ready_at, through = job or (now + summary_ms, rows[-2 * (20_000 // step) - 1].id)
            run.waited_ms += max(0, ready_at - now)
            run.summaries += 1
            now = max(now, ready_at)
            rows, job, compacted_at = cut(through), None, now + 1
        if with_policy and not job:
            given = situation(rows, window, SYSTEM + SUMMARY, running=True)
            given.outline.compacted_at = compacted_at
            if plan := decide(given, [summary_ms]).plan:
                job = now + summary_ms, plan.through
    return run


@settings(seeded, max_examples=25)
@given(
    window=st.sampled_from([100_000, 128_000, 200_000]),
    filled=st.floats(0.02, 1),
    summary_ms=st.sampled_from([4000, 20_000, 60_000]),
    step=st.sampled_from([2000, 4000]),
)
@example(window=200_000, filled=0.06, summary_ms=4000, step=2000)
@example(window=100_000, filled=0.24, summary_ms=4000, step=2000)
@example(window=100_000, filled=0.68, summary_ms=4000, step=4000)
def test_no_steady_run_waits_longer_than_with_pi_alone(window, filled, summary_ms, step):
    """`filled` is the share of the window that arrives during one summary."""
    rate = int(filled * window * 1000 / summary_ms)
    ours, alone = (simulate(window, rate, summary_ms, step, policy) for policy in (True, False))
    assert ours.waited_ms <= (0 if filled <= 0.3 else alone.waited_ms)
    assert ours.summaries <= 2 * alone.summaries
