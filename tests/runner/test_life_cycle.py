"""The life cycle as a table, and under any series of inputs."""

import re
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from pibus_runner.session.life import Life
from pibus_runner.session.life_cycle import (
    TABLE,
    AgentIs,
    CopyIs,
    Effect,
    Hold,
    HostIs,
    Release,
    RunIs,
    RunSettled,
    Signal,
    State,
    Stop,
    Stopped,
    Take,
)

READY, RUNNING = State(AgentIs.READY), State(AgentIs.READY, RunIs.RUNNING)
INPUTS = [
    *Signal,
    RunSettled("done"),
    Stop("crash"),
    Stopped("interrupted"),
    *map(Take, Hold),
    *map(Release, Hold),
]


def diagram():
    """The table as the architecture page draws it."""

    def name(part):
        return (
            part.name.lower()
            if hasattr(part, "name")
            else re.sub("(?<!^)(?=[A-Z])", "_", part.__name__).lower()
        )

    lines = ["stateDiagram-v2"]
    for kind in (AgentIs, RunIs, CopyIs, HostIs):
        lines.append(f"  state {kind.__name__.removesuffix('Is')} {{")
        lines.append(f"    [*] --> {name(next(iter(kind)))}")
        for part in kind:
            for key, (following, _) in TABLE[part].items():
                lines.append(f"    {name(part)} --> {name(following)}: {name(key)}")
        lines.append("  }")
    return "\n".join(lines)


def test_the_architecture_page_draws_the_table():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    assert diagram() in page, f"Put this into docs/architecture.md:\n{diagram()}"


def test_every_state_has_a_way_in_and_a_way_out():
    parts = {*AgentIs, *RunIs, *CopyIs, *HostIs}
    assert {part for part, rows in TABLE.items() if rows} == parts
    assert {following for rows in TABLE.values() for following, _ in rows.values()} == parts


@pytest.mark.parametrize(
    ("before", "event", "activity", "effects"),
    [
        (State(), Signal.START, "starting", []),
        (State(), Stop("idle"), "stopped", []),
        (State(AgentIs.STARTING), Signal.STARTED, "idle", [Effect.DELIVER]),
        (State(AgentIs.STARTING), Stop("stopped"), "idle", [Effect.STOP_PI]),
        (READY, Signal.RUN_STARTED, "working", []),
        (READY, Take(Hold.SHELL), "working", []),
        (READY, Take(Hold.SUMMARY), "idle", []),
        (READY, Signal.USER_MOVED_ON, "idle", []),
        (RUNNING, Take(Hold.QUESTION), "waiting", []),
        (RUNNING, Signal.COMPACTION_STARTED, "compacting", []),
        (RUNNING, RunSettled("failed"), "idle", [Effect.ANNOUNCE_END]),
        (RUNNING, Signal.FILE_CHANGED, "working", [Effect.WARN_OF_WRITER]),
        (State(AgentIs.COMPACTING), Signal.COMPACTION_ENDED, "idle", [Effect.DELIVER]),
        (State(AgentIs.READY, holds=(Hold.SHELL,)), Release(Hold.SHELL), "idle", [Effect.DELIVER]),
        (State(AgentIs.STOPPING), Stop("crash"), "idle", []),
        (State(AgentIs.STOPPING, holds=(Hold.QUESTION,)), Stopped("aborted"), "stopped", []),
        (
            State(AgentIs.STOPPING, RunIs.RUNNING),
            Stopped("interrupted"),
            "interrupted",
            [Effect.ANNOUNCE_END],
        ),
        (State(run=RunIs.INTERRUPTED), Signal.USER_MOVED_ON, "stopped", [Effect.END_INTERRUPTION]),
        (State(AgentIs.READY, RunIs.INTERRUPTED), Signal.RUN_STARTED, "working", []),
    ],
)
def test_a_step(before, event, activity, effects):
    after, caused = before.after(event)
    assert (after.activity, caused) == (activity, effects)


class AnyInputs(RuleBasedStateMachine):
    """A model counts what is owed: a stop for each start, and an end for each run."""

    def __init__(self):
        super().__init__()
        self.life = Life(State(), self.perform)
        self.before = self.life.now
        self.requests = 0
        self.stops_under_way = 0
        self.run_is_open = False

    def perform(self, event, effects):
        before, now = self.before, self.life.now
        self.before = now
        if Effect.STOP_PI in effects:
            assert self.stops_under_way == 0
            self.stops_under_way = 1
            if event.reason != "crash":  # the life cycle's own decision
                assert not before.engaged
                assert event.reason == "moved" or not before.in_terminal
        if isinstance(event, Stopped):
            self.stops_under_way = 0
        if Effect.ANNOUNCE_END in effects:
            assert self.run_is_open
            self.run_is_open = False
        self.run_is_open |= event is Signal.RUN_STARTED
        if Effect.DELIVER in effects:
            assert now.agent is AgentIs.READY
        if before.run is RunIs.INTERRUPTED and now.run is not RunIs.INTERRUPTED:
            assert event in (Signal.RUN_STARTED, Signal.USER_MOVED_ON)

    @rule(event=st.sampled_from(INPUTS))
    def apply(self, event):
        self.requests += event == Take(Hold.REQUEST)
        self.requests -= event == Release(Hold.REQUEST) and self.requests > 0
        self.life.apply(event)

    @invariant()
    def the_state_agrees_with_the_model(self):
        now = self.life.now
        assert now.holds.count(Hold.REQUEST) == self.requests
        assert (now.agent is AgentIs.STOPPING) == bool(self.stops_under_way)
        assert (now.run is RunIs.RUNNING) == self.run_is_open

    @invariant()
    def nothing_is_reclaimed_or_delivered_at_the_wrong_time(self):
        now = self.life.now
        if now.at_rest:
            assert not any((self.requests, self.run_is_open, self.stops_under_way))
            assert now.agent is AgentIs.ABSENT or now.copy is CopyIs.CURRENT or now.in_terminal
        assert now.takes("steer") >= now.takes("followUp")
        assert now.due() is None


TestAnyInputs = AnyInputs.TestCase
TestAnyInputs.settings = settings(
    derandomize=True, max_examples=60, stateful_step_count=60, deadline=None, database=None
)
