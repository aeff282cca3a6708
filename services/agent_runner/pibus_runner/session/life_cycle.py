"""A session's life cycle. No I/O.

The state has four parts that change independently: the agent, the run, whether what the agent has
read is still current, and who has started it. Rules:

- Each input is looked up in `TABLE` once for each part. A part with no row for it stays as it is.
- Other work is a named hold, taken and released by whoever does it.
- A state can call for an input by itself: see `State.due`.
- Whatever depends on how busy a session is, is a property of `State`.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Literal

from pibus_proto.notices import Activity
from pibus_proto.records import Behavior, ExitReason
from pibus_runner.pi.bridging import PiLocation

RunEnd = Literal["done", "failed", "aborted", "interrupted"]


class AgentIs(Enum):
    ABSENT = auto()
    STARTING = auto()
    READY = auto()
    COMPACTING = auto()
    STOPPING = auto()


class RunIs(Enum):
    OVER = auto()
    RUNNING = auto()
    INTERRUPTED = auto()


class CopyIs(Enum):
    """pi reads the session's file and its configuration once, when it starts."""

    CURRENT = auto()
    OLD_CONFIG = auto()
    OLD_FILE = auto()


class HostIs(Enum):
    PIBUS = auto()
    TERMINAL = auto()


class Hold(Enum):
    REQUEST = auto()
    QUESTION = auto()
    SHELL = auto()
    SUMMARY = auto()
    BACKGROUND = auto()


class Signal(Enum):
    """The inputs that carry nothing."""

    START = auto()
    BORROW = auto()
    STARTED = auto()
    COMPACTION_STARTED = auto()
    COMPACTION_ENDED = auto()
    RUN_STARTED = auto()
    USER_MOVED_ON = auto()
    CONFIG_CHANGED = auto()
    FILE_CHANGED = auto()


@dataclass(frozen=True)
class RunSettled:
    end: RunEnd


@dataclass(frozen=True)
class Stop:
    reason: ExitReason
    error: str | None = None
    moved_to: PiLocation | None = None
    """pi has moved to another file, so the process goes on there."""


@dataclass(frozen=True)
class Stopped:
    end: RunEnd
    """What to call it if a run was cut off."""


@dataclass(frozen=True)
class Take:
    hold: Hold


@dataclass(frozen=True)
class Release:
    hold: Hold


Input = Signal | RunSettled | Stop | Stopped | Take | Release


class Effect(Enum):
    STOP_PI = auto()
    ANNOUNCE_END = auto()
    END_INTERRUPTION = auto()
    WARN_OF_WRITER = auto()
    DELIVER = auto()


Rows = dict[Signal | type, tuple[Any, Effect | None]]

_BEGINS = Signal.START, Signal.BORROW
_RENEWED: Rows = dict.fromkeys(_BEGINS, (CopyIs.CURRENT, None))
_STOP = AgentIs.STOPPING, Effect.STOP_PI
_OLD_FILE = CopyIs.OLD_FILE, Effect.WARN_OF_WRITER

TABLE: dict[Enum, Rows] = {
    AgentIs.ABSENT: dict.fromkeys(_BEGINS, (AgentIs.STARTING, None)),
    AgentIs.STARTING: {Signal.STARTED: (AgentIs.READY, None), Stop: _STOP},
    AgentIs.READY: {Signal.COMPACTION_STARTED: (AgentIs.COMPACTING, None), Stop: _STOP},
    AgentIs.COMPACTING: {Signal.COMPACTION_ENDED: (AgentIs.READY, None), Stop: _STOP},
    AgentIs.STOPPING: {Stopped: (AgentIs.ABSENT, None)},
    RunIs.OVER: {Signal.RUN_STARTED: (RunIs.RUNNING, None)},
    RunIs.RUNNING: {
        RunSettled: (RunIs.OVER, Effect.ANNOUNCE_END),
        Stopped: (RunIs.INTERRUPTED, Effect.ANNOUNCE_END),
    },
    RunIs.INTERRUPTED: {
        Signal.RUN_STARTED: (RunIs.RUNNING, None),
        Signal.USER_MOVED_ON: (RunIs.OVER, Effect.END_INTERRUPTION),
    },
    CopyIs.CURRENT: {
        Signal.CONFIG_CHANGED: (CopyIs.OLD_CONFIG, None),
        Signal.FILE_CHANGED: _OLD_FILE,
    },
    CopyIs.OLD_CONFIG: {**_RENEWED, Signal.FILE_CHANGED: _OLD_FILE},
    CopyIs.OLD_FILE: _RENEWED,
    HostIs.PIBUS: {Signal.BORROW: (HostIs.TERMINAL, None)},
    HostIs.TERMINAL: {Stopped: (HostIs.PIBUS, None)},
}

OUTDATED = Stop("idle")
"""For an agent whose configuration has changed."""


@dataclass(frozen=True)
class State:
    agent: AgentIs = AgentIs.ABSENT
    run: RunIs = RunIs.OVER
    copy: CopyIs = CopyIs.CURRENT
    host: HostIs = HostIs.PIBUS
    holds: tuple[Hold, ...] = ()

    @property
    def serving(self) -> bool:
        return self.agent in (AgentIs.READY, AgentIs.COMPACTING)

    @property
    def activity(self) -> Activity:
        if self.agent is AgentIs.STARTING:
            return "starting"
        if Hold.QUESTION in self.holds:
            return "waiting"
        if self.agent is AgentIs.COMPACTING:
            return "compacting"
        if self.run is RunIs.RUNNING or Hold.SHELL in self.holds:
            return "working"
        if self.run is RunIs.INTERRUPTED:
            return "interrupted"
        if Hold.BACKGROUND in self.holds:
            return "background"
        return "stopped" if self.agent is AgentIs.ABSENT else "idle"

    @property
    def engaged(self) -> bool:
        """At work that the user sees and waits for."""
        return self.activity not in ("idle", "background", "stopped", "interrupted")

    @property
    def at_rest(self) -> bool:
        """Nothing is under way that ends by itself, which a server in the background does not."""
        is_held = any(hold is not Hold.BACKGROUND for hold in self.holds)
        return not (self.engaged or is_held or self.agent is AgentIs.STOPPING)

    @property
    def in_terminal(self) -> bool:
        return self.host is HostIs.TERMINAL

    @property
    def in_use(self) -> bool:
        """To end pi now would end work, or a terminal's pi."""
        return self.engaged or self.in_terminal or Hold.BACKGROUND in self.holds

    @property
    def reclaimable(self) -> bool:
        return self.at_rest and not self.in_use

    def may_hand_over(self, own_requests: int) -> bool:
        """Whether a terminal may have the session now. It does not wait for a summary."""
        others = [hold for hold in self.holds if hold is not Hold.SUMMARY][own_requests:]
        return replace(self, holds=tuple(others)).at_rest and not self.engaged

    def takes(self, behavior: Behavior) -> bool:
        """Whether pi may be given a message now. A follow-up comes after a command's output."""
        waits = behavior == "followUp" and Hold.SHELL in self.holds
        return self.agent is AgentIs.READY and not waits

    def due(self) -> Stop | None:
        if self.serving and self.copy is CopyIs.OLD_FILE and not self.engaged:
            return Stop("moved")
        is_outdated = self.serving and self.copy is CopyIs.OLD_CONFIG and self.reclaimable
        return OUTDATED if is_outdated else None

    def after(self, event: Input) -> tuple["State", list[Effect]]:
        key = event if isinstance(event, Signal) else type(event)
        parts = self.agent, self.run, self.copy, self.host
        rows = [TABLE[part].get(key, (part, None)) for part in parts]
        state = State(rows[0][0], rows[1][0], rows[2][0], rows[3][0], self.holds)
        match event:
            case Take(hold):
                state = replace(state, holds=(*self.holds, hold))
            case Release(hold) if hold in self.holds:
                at = self.holds.index(hold)
                state = replace(state, holds=self.holds[:at] + self.holds[at + 1 :])
            case Stopped():
                state = replace(state, holds=tuple(h for h in self.holds if h is Hold.REQUEST))
        effects = [effect for _, effect in rows if effect]
        if any(state.takes(kind) and not self.takes(kind) for kind in ("steer", "followUp")):
            effects.append(Effect.DELIVER)
        return state, effects
