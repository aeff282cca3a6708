"""What the user has chosen for a session, as its log remembers it.

pi keeps a new session in memory until its first message, so if that pi ends earlier, the model,
the name and the approval mode exist nowhere else.
"""

from dataclasses import dataclass
from typing import Self

import msgspec

from pibus_proto.log.fold import SESSION_STATE, FoldedLog
from pibus_proto.records import SessionState
from pibus_runner.pi.responses import command
from pibus_runner.session.agent import Agent


@dataclass
class UnsavedSettings:
    state: SessionState | None
    approval: bool

    @classmethod
    def of(cls, folded: FoldedLog) -> Self:
        state = folded.slots.get(SESSION_STATE)
        return cls(
            msgspec.json.decode(state.line, type=SessionState) if state else None,
            bool(folded.value("approval")),
        )

    async def give_to(self, agent: Agent) -> None:
        if self.approval:
            await agent.connection.call("set_approval", object, {"enabled": True})
        if (state := self.state) is None:
            return
        commands = []
        if model := state.model:  # pi refuses one that is gone, and keeps its default
            commands.append(command("set_model", provider=model["provider"], modelId=model["id"]))
            if model.get("reasoning"):
                commands.append(command("set_thinking_level", level=state.thinking_level))
        if state.session_name:
            commands.append(command("set_session_name", name=state.session_name))
        for each in commands:
            await agent.connection.ask(each)
        await agent.refresh_state()
