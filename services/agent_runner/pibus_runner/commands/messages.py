"""The commands that put messages into a session's inbox, or take them out."""

from pibus_proto import commands
from pibus_proto.api.runner_api import Outcome
from pibus_proto.errors import Refusal
from pibus_proto.records import Behavior, PiExit, UserPrompt
from pibus_proto.wire import now_ms
from pibus_runner.commands.built_in import refuse_built_in
from pibus_runner.commands.call import Call, outcome
from pibus_runner.pi import bridging, responses
from pibus_runner.pi.connection import PiGone
from pibus_runner.session import uncertain
from pibus_runner.session.life_cycle import RunIs
from pibus_runner.session.session import Session

CONTINUE = "Continue from where you were interrupted."
STOPPED = "The run was stopped."

_BEHAVIORS: dict[str, Behavior] = {"steer": "steer", "follow_up": "followUp"}


async def send(call: Call, session: Session) -> Outcome:
    """Store a message, and give it to pi if that may be done now."""
    fields = call.fields(commands.Prompt)
    id_, text = call.message_id, fields.message
    behavior = _BEHAVIORS.get(call.name) or fields.streaming_behavior or "prompt"
    is_steer, images = behavior == "steer", fields.images or []
    prompt = UserPrompt(call.command.sender, id_, text, images, is_steer, behavior, now_ms())
    queued = call.queued()
    if id_ in session.inbox.items:
        return queued
    if text.startswith(f"/{bridging.NAME}"):
        raise Refusal("bad_request", f"/{bridging.NAME} is reserved for pibus.")
    await refuse_built_in(text, session)
    session.notices.user_wrote()
    agent = await session.agent_with_model()  # an extension's command can start a run too
    is_command = call.name == "prompt" and await agent.delivery.is_extension_command(text)
    item = session.inbox.add(prompt)
    await session.writer.stored()
    await call.acknowledge(prompt)
    if not is_command and (end := _interruption_ahead(session, prompt, fields.during_run)):
        session.inbox.move([item], "returned", end.error)
        return queued
    if is_command or behavior != "followUp":  # that is not what the agent works on until its turn
        agent.note_prompt(text, is_steer)
    try:
        if is_command:
            return outcome(await agent.delivery.run_command(item))
        response = await agent.delivery.send(item, call.name)
    except PiGone:
        return queued  # it is in the inbox, and is handed back from there
    if response and not responses.read(response).success:
        await session.end_idle_agent()  # a new pi sees the model or key that the user now adds
    return outcome(response) if response else queued


async def resume(call: Call, session: Session) -> Outcome:
    """Continue an interrupted run, with the messages that it had queued."""
    inbox, agent = session.inbox, await session.agent_with_model()
    await session.writer.stored()
    await session.review_interruption()
    if end := session.writer.folded.interruption():
        await uncertain.settle(inbox, call.ref.file, end)
    if end is None or session.life.now.run is not RunIs.INTERRUPTED or inbox.having("accepted"):
        raise Refusal("conflict", "The session is not interrupted.", "not_interrupted")
    item = inbox.add(UserPrompt("", call.command.id, CONTINUE, [], False, "prompt", now_ms()))
    await session.writer.stored()
    if response := await agent.delivery.send(item, "prompt"):
        responses.data_of(response, object)
    inbox.send_again(inbox.returned_by(end))
    await session.writer.stored()
    await agent.delivery.flush()
    return call.done()


async def edit(call: Call, session: Session) -> Outcome:
    fields = call.fields(commands.EditMessage)
    await refuse_built_in(fields.message, session)
    agent = session.agent
    if agent and await agent.delivery.is_extension_command(fields.message):
        cause = "An extension's command runs at once, and cannot be queued."
        raise Refusal("bad_request", cause, "cannot_queue")
    if item := session.inbox.items.get(fields.message_id):
        if fields.was not in (None, item.prompt.message):
            cause = "That message was edited elsewhere meanwhile."
            raise Refusal("conflict", cause, "edited_elsewhere")
        if not fields.message.strip() and not item.prompt.images:
            raise Refusal("bad_request", "The message is empty.", "empty")
    await _change(session, [fields.message_id], fields.message)
    return call.done()


async def remove(call: Call, session: Session) -> Outcome:
    await _change(session, call.fields(commands.RemoveMessages).message_ids, None)
    return call.done()


async def clear_queue(_: Call, session: Session) -> Outcome:
    response, returned = await (await session.ensure_agent()).delivery.clear_queue(STOPPED)
    # The response hands back the text that pi held. Anything more stays in the inbox.
    session.inbox.remove([i for i in returned if i.queued_as is not None and not i.prompt.images])
    return outcome(response)


def _interruption_ahead(session: Session, prompt: UserPrompt, during_run: bool) -> PiExit | None:
    """A message that was written to follow interrupted work does not overtake it."""
    end = session.writer.folded.interruption()
    if end is None or session.life.now.run is not RunIs.INTERRUPTED:
        return None
    follows_queue = prompt.behavior == "followUp" and session.inbox.returned_by(end)
    return end if during_run or follows_queue else None


async def _change(session: Session, ids: list[str], message: str | None) -> None:
    if session.agent:
        await session.agent.delivery.change(ids, message)
    else:
        session.inbox.change(ids, message)
