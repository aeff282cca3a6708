"""What the bridge reports of extensions' frames, questions and background work."""

from contextlib import suppress

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.fold import BACKGROUND, ENDED_WORK
from pibus_proto.records import BackgroundJob, ExtensionFrame, StateUpdate
from pibus_proto.wire import decode
from pibus_runner.session.agent import Agent
from pibus_runner.session.life_cycle import Hold, Release, Take
from pibus_runner.session.session import Session

_frame = msgspec.json.Decoder(ExtensionFrame)
_jobs = msgspec.json.Decoder(list[BackgroundJob])
_title = msgspec.json.Decoder(str)


def relay_extensions(session: Session, agent: Agent) -> None:
    def work_changed(data: msgspec.Raw) -> None:
        jobs, life = decode(_jobs, bytes(data)), session.life
        agent.emit(StateUpdate(BACKGROUND, jobs))
        if bool(jobs) != (Hold.BACKGROUND in life.now.holds):
            life.apply(Take(Hold.BACKGROUND) if jobs else Release(Hold.BACKGROUND))

    async def note_ended_work(ended: object) -> None:
        """Only pi writes the file. So the model too learns that its server is gone."""
        with session.life.holding(Hold.REQUEST), suppress(Refusal):
            await agent.connection.call("note_ended_work", object, ended)
            agent.emit(StateUpdate(ENDED_WORK, None))

    agent.listeners |= {
        "frame": lambda data: agent.emit(decode(_frame, bytes(data))),
        "dialog_withdrawn": lambda data: session.dialogs.withdraw(decode(_title, bytes(data))),
        "background": work_changed,
    }
    if ended := session.writer.folded.value(ENDED_WORK):
        session.tasks.spawn(note_ended_work(ended))
