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
from pibus_runner.session.life_cycle import Signal
from pibus_runner.session.session import Session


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


async def compact(call: Call, session: Session) -> Outcome:
    await session.agent_with_model()
    return await pass_to_pi(call, session)


async def bash(call: Call, session: Session) -> Outcome:
    fields, id_ = call.fields(commands.Bash), shell_id(call.command.id)
    agent = await session.ensure_agent(saving=True)
    response = agent.connection.ask(call.body, lambda answer: agent.shells.end(id_, answer), id_)
    agent.shells.start(id_, fields.command, fields.exclude_from_context)
    call.dispatched.set()
    return outcome(await response)


async def abort(call: Call, session: Session) -> Outcome:
    response = session.agent.connection.ask(responses.command("abort")) if session.agent else None
    # pi waits for an extension that waits for its dialog, and says nothing when one gives up.
    session.dialogs.cancel_all()
    call.dispatched.set()
    return call.done() if response is None else outcome(await response)


async def stop(call: Call, session: Session) -> Outcome:
    if (agent := session.agent) is None:
        return call.done({"messages": []})
    _, returned = await agent.delivery.clear_queue(messages.STOPPED)
    await asyncio.gather(agent.connection.request("abort_bash", object), abort(call, session))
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
    session.life.apply(Signal.USER_MOVED_ON)
    call.dispatched.set()
    with agent.summarizing_a_branch() if fields.summarize else nullcontext():
        return call.done(await agent.connection.call("navigate", object, fields))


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
