"""Having a session's own model name it."""

from contextlib import suppress

from pibus_proto.errors import Refusal
from pibus_proto.notices import AgentChanged
from pibus_runner.session.life_cycle import Hold
from pibus_runner.session.session import Session
from pibus_runtime.bus.client import BUS_ERRORS
from pibus_runtime.preferences import PreferenceStore


def name_after_first_answer(session: Session, preferences: PreferenceStore) -> None:
    async def name() -> None:
        with suppress(Refusal, *BUS_ERRORS):  # then its first prompt stays its title
            if (await preferences.read()).auto_name and (agent := session.agent):
                with session.life.holding(Hold.SUMMARY):
                    await agent.connection.call("generate_name", object, {"onlyIfNew": True})

    def changed(notice: AgentChanged) -> None:
        if notice.ended == "done":
            session.tasks.spawn(name())

    session.on_change.append(changed)
