"""The commands that work on a session's agent."""

import asyncio
from contextlib import nullcontext
from typing import Any

from pibus_proto import commands
from pibus_proto.api.history_api import number_in
from pibus_proto.api.runner_api import Outcome, shell_id
from pibus_proto.errors import Refusal
from pibus_runner.commands import messages, queries
from pibus_runner.commands.call import Call, outcome
from pibus_runner.pi import responses
from pibus_runner.pi.connection import Connection
from pibus_runner.session import session_file
from pibus_runner.session.inbox import Item
from pibus_runner.session.life_cycle import AgentIs, Signal
from pibus_runner.session.session import Session

ABORT_SECONDS = 10.0


async def nothing_to_do(call: Call) -> Outcome:
    return call.done()


async def pass_to_pi(call: Call, session: Session) -> Outcome:
    agent = await session.ensure_agent()
    response = agent.connection.ask(call.body)
    call.dispatched.set()
    answer = outcome(await response)
    if call.name.startswith(("set_", "cycle_")):
        await agent.refresh_state()
    return answer


async def set_model(call: Call, session: Session) -> Outcome:
    await _with_current_models(session)
    return await pass_to_pi(call, session)


async def models_of_agent(call: Call, session: Session) -> Outcome:
    return call.done(await queries.models_in(await _with_current_models(session)))


async def commands_of_agent(call: Call, session: Session) -> Outcome:
    return call.done(await queries.commands_in((await session.ensure_agent()).connection))


async def instructions_of_agent(call: Call, session: Session) -> Outcome:
    return call.done(await queries.instructions_in((await session.ensure_agent()).connection))


async def compact(call: Call, session: Session) -> Outcome:
    await session.agent_with_model()
    return await pass_to_pi(call, session)


async def bash(call: Call, session: Session) -> Outcome:
    fields, id_ = call.fields(commands.Bash), shell_id(call.command.id)
    session_file.require_writable(call.ref.file)
    agent = await session.ensure_agent(saving=True)
    response = agent.connection.ask(call.body, lambda answer: agent.shells.end(id_, answer), id_)
    agent.shells.start(id_, fields.command, fields.exclude_from_context)
    call.dispatched.set()
    return outcome(await response)


async def abort_start(call: Call, session: Session) -> Outcome:
    if session.life.now.agent is AgentIs.STARTING:
        await session.end_agent("stopped")
    return call.done()


async def abort(call: Call, session: Session) -> Outcome:
    await _abort(call, session, with_queue=False)
    return call.done()


async def _abort(call: Call, session: Session, with_queue: bool) -> list[Item]:
    """A pi that does not stop when asked is ended."""
    await abort_start(call, session)
    agent, returned = session.agent, list[Item]()
    if agent is None:
        session.dialogs.cancel_all()
        return returned
    try:
        async with asyncio.timeout(ABORT_SECONDS):
            if with_queue:
                _, returned = await agent.delivery.clear_queue(messages.STOPPED)
                await agent.connection.request("abort_bash", object)
            aborted = agent.connection.ask(responses.command("abort"))
            # pi waits for an extension that waits for its dialog, and is silent when one gives up.
            session.dialogs.cancel_all()
            call.dispatched.set()
            await aborted
            await agent.check_idle(aborted=True)
    except TimeoutError:
        await session.end_agent("stopped")
    return returned


async def stop(call: Call, session: Session) -> Outcome:
    returned = await _abort(call, session, with_queue=True)
    handed_back = [
        {"messageId": item.id, "message": item.prompt.message, "images": item.prompt.images}
        for item in returned
        if item.id in session.inbox.items
    ]
    return call.done({"messages": handed_back})


async def answer_dialog(call: Call, session: Session) -> Outcome:
    session.dialogs.answer(call.envelope.id, call.body)
    return call.done()


async def set_approval(call: Call, session: Session) -> Outcome:
    fields = call.fields(commands.SetApproval)
    await (await session.ensure_agent()).connection.call("set_approval", object, fields)
    return call.done()


async def navigate_tree(call: Call, session: Session) -> Outcome:
    fields = call.fields(commands.NavigateTree)
    agent = await (session.agent_with_model() if fields.summarize else session.ensure_agent())
    fields.entry_id = await pis_id(agent.connection, fields.entry_id)
    await agent.delivery.keep_partial()
    if session.life.now.engaged:
        raise Refusal("conflict", "pi is working. Stop it or wait, and then move.", "working")
    call.dispatched.set()
    with agent.summarizing_a_branch() if fields.summarize else nullcontext():
        moved = await agent.connection.call("navigate", dict[str, Any], fields)
        if not moved["cancelled"]:
            session.life.apply(Signal.USER_MOVED_ON)
    return call.done(moved)


async def pis_id(connection: Connection, entry: str) -> str:
    """History numbers the entries of a version 1 file, and pi gives them ids when it loads it."""
    if (number := number_in(entry)) is None:
        return entry
    listed = await connection.request("get_entries", dict[str, Any])
    return next((str(found["id"]) for found in listed["entries"][number : number + 1]), entry)


async def _with_current_models(session: Session) -> Connection:
    """The user may have added a model or signed in since this pi started."""
    connection = (await session.ensure_agent()).connection
    await connection.call("reload_models", object)
    return connection
