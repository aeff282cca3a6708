"""Users' messages on their way from the inbox into pi, and back out of its queue."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec

from pibus_proto.api.runner_api import LastPrompt
from pibus_proto.commands import EditMessage
from pibus_proto.errors import Refusal
from pibus_proto.records import Behavior, UserPrompt
from pibus_proto.wire import Message, now_ms
from pibus_runner.pi import bridging, responses
from pibus_runner.pi.process import PiGone
from pibus_runner.session.agent import Agent
from pibus_runner.session.inbox import Item
from pibus_runner.session.session import Session

CONTINUE = "Continue from where you were interrupted."

_PREVIEW_CHARACTERS = 500
_REFUSED_WHILE_COMPACTING = "compaction is in progress"
_QUEUE_COMMANDS: dict[Behavior, str] = {"steer": "steer", "followUp": "follow_up"}


class _Accepted(Message):
    disposition: str | None = None


class _Command(Message):
    name: str
    source: str


class _Commands(Message):
    commands: list[_Command]


class _Cleared(Message):
    steering: list[str]
    follow_up: list[str]


def acknowledgement(name: str) -> bytes:
    """The response for a message that is stored and that pi has not answered for."""
    return responses.success(name, {"disposition": "queued"})


async def send(
    session: Session, name: str, prompt: UserPrompt, stored: Callable[[], Awaitable[None]]
) -> bytes:
    """Store a message and deliver it with the pi command `name`. Return the response."""
    if prompt.message_id in session.inbox.items:
        return acknowledgement(name)
    if prompt.message.startswith(f"/{bridging.NAME}"):
        raise Refusal("bad_request", f"/{bridging.NAME} is reserved for pibus.")
    agent = await session.ensure_agent()
    await session.require_model(agent)  # an extension's command can start a run too
    is_command = name == "prompt" and await _is_extension_command(agent, prompt.message)
    item = session.inbox.add(prompt)
    await session.writer.stored()
    await stored()
    agent.last_prompt = LastPrompt(prompt.message[:_PREVIEW_CHARACTERS], prompt.is_steer, prompt.at)
    try:
        if is_command:  # it may wait for a dialog, and must not keep other messages waiting
            return await agent.pi.ask(_body(name, prompt), lambda _: session.inbox.remove([item]))
        if agent.compacting:
            session.tasks.spawn(_deliver_later(session, agent, item))
            return acknowledgement(name)
        response = await _deliver(session, agent, name, item, acknowledged=False)
        if not responses.read(response).success and not agent.working:
            # It has no model or no key. A new pi will see the one that the user now adds.
            await session.end_agent("idle", agent)
        return response
    except PiGone:
        return acknowledgement(name)  # it is in the inbox, and is handed back from there


async def resume(session: Session, sender: str, id_: str) -> None:
    """Continue an interrupted run, with the messages that it had queued."""
    agent = await session.ensure_agent()
    await session.review_interruption()
    if not session.interrupted or session.inbox.having("accepted"):
        raise Refusal("conflict", "The session is not interrupted.")
    await session.require_model(agent)
    await session.writer.stored()
    end = session.writer.present.interruption()
    returned = [
        item for item in session.inbox.having("returned") if end and item.reason == end.error
    ]
    item = session.inbox.add(UserPrompt(sender, id_, CONTINUE, [], False, "prompt", now_ms()))
    await session.writer.stored()
    responses.data_of(await _deliver(session, agent, "prompt", item, acknowledged=False), object)
    session.inbox.mark(returned, "accepted")
    await session.writer.stored()
    for item in returned:
        await _deliver(session, agent, "prompt", item, acknowledged=True)


async def keep_partial(session: Session, agent: Agent) -> None:
    """Have pi save the text of an interrupted answer, which only the log has."""
    present = session.writer.present
    if session.interrupted and (end := present.interruption()):
        partial = {"text": present.partial_text(), "leaf": end.leaf_id}
        await agent.bridge.call("keep_partial", object, partial)


async def clear_queue(session: Session, agent: Agent, cause: str) -> tuple[bytes, list[Item]]:
    """Empty pi's queue. Return its response, and the messages that are now `returned`."""
    waiting: list[Item] = []

    def hand_back(response: bytes) -> None:
        # One that has left pi's queue is about to be written, and stays on its way.
        cleared = responses.data_of(response, _Cleared)
        texts = cleared.steering + cleared.follow_up
        for item in session.inbox.having("queued", "accepted"):
            if item.queued_as in texts:
                texts.remove(item.queued_as)
            elif item.state == "queued" or item is agent.sending or item.starts_run:
                continue
            waiting.append(item)
        session.inbox.mark(waiting, "returned", cause)

    return await agent.pi.ask(responses.command("clear_queue"), hand_back), waiting


async def edit(session: Session, request: EditMessage) -> None:
    if session.agent and await _is_extension_command(session.agent, request.message):
        raise Refusal("bad_request", "An extension's command runs at once, and cannot be queued.")
    if item := session.inbox.items.get(request.message_id):
        if request.was not in (None, item.prompt.message):
            raise Refusal("conflict", "That message was edited elsewhere meanwhile.")
        if not request.message.strip() and not item.prompt.images:
            raise Refusal("bad_request", "The message is empty.")
    await change(session, [request.message_id], request.message)


async def change(session: Session, ids: list[str], message: str | None) -> None:
    """Reword messages, or with None remove them. pi can only empty its queue, so it is refilled."""
    inbox, agent = session.inbox, session.agent

    def apply() -> None:
        items = [inbox.items[id_] for id_ in ids if id_ in inbox.items]
        if message is None:
            inbox.remove(items)
        elif not items:
            raise Refusal("conflict", "That message is not waiting: it was delivered or removed.")
        else:
            inbox.reword(items[0], message)

    if agent is None or not any(item.id in ids for item in inbox.having("queued")):
        apply()
        return
    async with session.delivery_turn:
        queued = inbox.having("queued")
        cleared = responses.data_of(await agent.pi.ask(responses.command("clear_queue")), _Cleared)
        refill: list[tuple[Behavior, Item | str]] = []
        lanes: dict[Behavior, list[str]] = {
            "steer": cleared.steering,
            "followUp": cleared.follow_up,
        }
        for lane, texts in lanes.items():
            for text in texts:
                ours = next((item for item in queued if item.queued_as == text), None)
                queued = [item for item in queued if item is not ours]
                refill.append((lane, ours or text))
        inbox.mark([item for _, item in refill if isinstance(item, Item)], "accepted")
        ids = [id_ for id_ in ids if all(item.id != id_ for item in queued)]  # those are too late
        try:
            apply()
        finally:
            await _refill(session, agent, refill)


async def _refill(
    session: Session, agent: Agent, refill: list[tuple[Behavior, Item | str]]
) -> None:
    was_running = agent.running
    for lane, item in refill:
        if isinstance(item, str):  # an extension queued it
            await agent.pi.ask(responses.command(_QUEUE_COMMANDS[lane], message=item))
        elif item.id in session.inbox.items:
            # As a prompt it starts a new run if this one ends while the queue is empty.
            name = "prompt" if was_running else _QUEUE_COMMANDS[lane]
            await _give(session, agent, name, item, acknowledged=True)


async def _is_extension_command(agent: Agent, message: str) -> bool:
    if not message.startswith("/"):
        return False
    listed = responses.data_of(await agent.pi.ask(responses.command("get_commands")), _Commands)
    name = message[1:].partition(" ")[0]
    return any(known.name == name and known.source == "extension" for known in listed.commands)


def _body(name: str, prompt: UserPrompt, may_queue: bool = False) -> bytes:
    fields: dict[str, Any] = {"message": prompt.message}
    if prompt.images:
        fields["images"] = prompt.images
    if name == "prompt" and (may_queue or prompt.behavior != "prompt"):
        fields["streamingBehavior"] = "steer" if prompt.behavior == "steer" else "followUp"
    return responses.command(name, **fields)


async def _deliver_later(session: Session, agent: Agent, item: Item) -> None:
    session.users += 1
    try:
        with suppress(PiGone):  # then the inbox hands it back
            await _deliver(session, agent, "prompt", item, acknowledged=True)
    finally:
        session.users -= 1


async def _deliver(
    session: Session, agent: Agent, name: str, item: Item, acknowledged: bool
) -> bytes:
    async with session.delivery_turn:
        await keep_partial(session, agent)
        return await _give(session, agent, name, item, acknowledged)


async def _give(session: Session, agent: Agent, name: str, item: Item, acknowledged: bool) -> bytes:
    inbox = session.inbox

    def answered(response: bytes) -> None:
        agent.sending = None
        answer = responses.read(response)
        if not answer.success:
            if _REFUSED_WHILE_COMPACTING in answer.error and agent.compacting:
                return
            # An unacknowledged message is still with its sender, who now gets the reason.
            inbox.mark([item], "returned", answer.error) if acknowledged else inbox.remove([item])
            return
        # pi before 1.0 gives no disposition.
        disposition = msgspec.json.decode(answer.data, type=_Accepted).disposition
        match disposition or ("started" if item.queued_as is None else "queued"):
            case "queued":
                inbox.mark([item], "queued")
            case "started":
                item.starts_run = True
            case _:
                inbox.remove([item])

    while True:
        await agent.not_compacting.wait()
        if inbox.items.get(item.id) is not item or item.state != "accepted":
            return acknowledgement(name)  # it was taken back while it waited
        agent.sending, item.queued_as = item, None
        response = await agent.pi.ask(_body(name, item.prompt, acknowledged), answered)
        if responses.read(response).success or inbox.items.get(item.id) is not item:
            return response
        if item.state != "accepted":
            return response
