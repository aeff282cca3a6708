"""What each command does to a session that this runner owns."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pibus_proto import commands
from pibus_proto.api.history_api import number_in
from pibus_proto.api.runner_api import Outcome, shell_id
from pibus_proto.errors import Refusal
from pibus_proto.records import Behavior, UserPrompt
from pibus_proto.wire import now_ms
from pibus_runner.commands.agentless import without_bridge
from pibus_runner.commands.calls import Call, outcome
from pibus_runner.pi import responses
from pibus_runner.pi.launcher import stopped_on_error
from pibus_runner.pi.process import Pi
from pibus_runner.pool.pool import Pool, folder_of
from pibus_runner.session import delivery
from pibus_runner.session.session import Session

Handler = Callable[[Call, Session, Pool], Awaitable[Outcome]]

_BEHAVIORS: dict[str, Behavior] = {"prompt": "prompt", "steer": "steer", "follow_up": "followUp"}
_STOPPED = "The run was stopped."


async def message(call: Call, session: Session, stored: Callable[[], Awaitable[None]]) -> Outcome:
    fields = call.fields(commands.Prompt)
    behavior = _BEHAVIORS[call.name]
    if behavior == "prompt":
        behavior = fields.streaming_behavior or behavior
    prompt = UserPrompt(
        sender=call.command.sender,
        message_id=call.envelope.idempotency_key or call.command.id,
        message=fields.message,
        images=fields.images or [],
        is_steer=behavior == "steer",
        behavior=behavior,
        at=now_ms(),
    )
    return outcome(await delivery.send(session, call.name, prompt, stored))


async def _pass_to_pi(call: Call, session: Session, _: Pool) -> Outcome:
    agent = await session.ensure_agent()
    response = agent.pi.ask(call.body)
    call.dispatched.set()
    answer = without_bridge(call.name, await response)
    if call.name.startswith(("set_", "cycle_")):
        await agent.refresh_state()
    return outcome(answer)


async def _with_current_models(call: Call, session: Session, pool: Pool) -> Outcome:
    """The user may have added a model or signed in since this pi started."""
    await (await session.ensure_agent()).bridge.call("reload_models", object)
    return await _pass_to_pi(call, session, pool)


async def _compact(call: Call, session: Session, pool: Pool) -> Outcome:
    await session.require_model(await session.ensure_agent())
    return await _pass_to_pi(call, session, pool)


async def _bash(call: Call, session: Session, _: Pool) -> Outcome:
    fields = call.fields(commands.Bash)
    agent = await session.ensure_agent(saving=True)
    id_ = shell_id(call.command.id)
    agent.shells.start(id_, fields.command, fields.exclude_from_context)
    response = agent.pi.ask(call.body, lambda answer: agent.shells.end(id_, answer), id_)
    call.dispatched.set()
    result = await response
    await session.check_file()  # another writer's entries had to wait for this
    return outcome(result)


async def _abort(call: Call, session: Session, _: Pool) -> Outcome:
    response = session.agent.pi.ask(responses.command("abort")) if session.agent else None
    # pi waits for an extension that waits for its dialog, and says nothing when one gives up.
    session.dialogs.cancel_all()
    call.dispatched.set()
    return call.done() if response is None else outcome(await response)


async def _stop(call: Call, session: Session, pool: Pool) -> Outcome:
    if (agent := session.agent) is None:
        return call.done({"messages": []})
    _, returned = await delivery.clear_queue(session, agent, _STOPPED)
    await asyncio.gather(agent.pi.ask(responses.command("abort_bash")), _abort(call, session, pool))
    messages = [
        {"messageId": item.id, "message": item.prompt.message, "images": item.prompt.images}
        for item in returned
        if item.id in session.inbox.items
    ]
    return call.done({"messages": messages})


async def _clear_queue(call: Call, session: Session, _: Pool) -> Outcome:
    response, returned = await delivery.clear_queue(session, await session.ensure_agent(), _STOPPED)
    # The response hands back the text that pi held. Anything more stays in the inbox.
    session.inbox.remove([i for i in returned if i.queued_as is not None and not i.prompt.images])
    return outcome(response)


async def _answer_dialog(call: Call, session: Session, _: Pool) -> Outcome:
    session.dialogs.answer(call.envelope.id, call.body)
    return call.done()


async def _resume(call: Call, session: Session, _: Pool) -> Outcome:
    await delivery.resume(session, "", call.command.id)
    return call.done()


async def _edit_message(call: Call, session: Session, _: Pool) -> Outcome:
    await delivery.edit(session, call.fields(commands.EditMessage))
    return call.done()


async def _remove_messages(call: Call, session: Session, _: Pool) -> Outcome:
    await delivery.change(session, call.fields(commands.RemoveMessages).message_ids, None)
    return call.done()


async def _set_approval(call: Call, session: Session, _: Pool) -> Outcome:
    fields = call.fields(commands.SetApproval)
    await (await session.ensure_agent()).bridge.call("set_approval", object, fields)
    return call.done()


async def _navigate_tree(call: Call, session: Session, _: Pool) -> Outcome:
    fields = call.fields(commands.NavigateTree)
    agent = await session.ensure_agent()
    if fields.summarize:
        await session.require_model(agent)
    fields.entry_id = await _pis_id(agent.pi, fields.entry_id)
    await delivery.keep_partial(session, agent)
    if agent.running or agent.compacting or agent.shells.any_running:
        raise Refusal("conflict", "pi is working. Stop it or wait, and then move.")
    session.end_interruption()
    call.dispatched.set()
    with agent.summarizing_a_branch() if fields.summarize else nullcontext():
        return call.done(await agent.bridge.call("navigate", object, fields))


async def _pis_id(pi: Pi, entry: str) -> str:
    """History numbers the entries of a version 1 file, and pi gives them ids when it loads it."""
    if (number := number_in(entry)) is None:
        return entry
    listed = responses.data_of(await pi.ask(responses.command("get_entries")), dict[str, Any])
    return next((str(found["id"]) for found in listed["entries"][number : number + 1]), entry)


async def _branch_off(call: Call, session: Session, pool: Pool) -> Outcome:
    """Run the command in a second pi: inside the first it would abort everyone's run."""
    cwd = folder_of(call.ref)
    file = pool.launcher.new_file(cwd) if call.name == "new_session" else Path(call.ref.file)
    pi = await pool.spares.take(cwd, file)
    async with stopped_on_error(pi):
        pi.early.clear()
        pi.on_dialog = session.dialogs.open  # an extension may want the move confirmed
        call.dispatched.set()
        body = call.body
        if call.name == "fork":
            entry = await _pis_id(pi, call.fields(commands.Fork).entry_id)
            body = responses.command("fork", entryId=entry)
        data = responses.data_of(await pi.ask(body), dict[str, Any])
    if data.get("cancelled"):
        await pi.stop()
        return call.done(data)
    pi.detach()
    return call.moved(await pool.adopt(pi), **data)


async def _fork_to_folder(call: Call, session: Session, pool: Pool) -> Outcome:
    cwd = pool.site.store.existing_project(call.fields(commands.ForkToFolder).cwd)
    if not Path(call.ref.file).exists():
        raise Refusal("conflict", "The session has no messages yet, so there is nothing to fork.")
    pi = await pool.launcher.start(cwd, Path(call.ref.file), "--fork")
    return call.moved(await pool.adopt(pi))


_HANDLERS: dict[str, Handler] = {
    "abort": _abort,
    "bash": _bash,
    "clear_queue": _clear_queue,
    "clone": _branch_off,
    "compact": _compact,
    "edit_message": _edit_message,
    "extension_ui_response": _answer_dialog,
    "fork": _branch_off,
    "fork_to_folder": _fork_to_folder,
    "get_available_models": _with_current_models,
    "navigate_tree": _navigate_tree,
    "new_session": _branch_off,
    "remove_messages": _remove_messages,
    "resume": _resume,
    "set_approval": _set_approval,
    "set_model": _with_current_models,
    "stop": _stop,
}


async def handle(call: Call, session: Session, pool: Pool) -> Outcome:
    """A command that has no handler goes to pi as it is."""
    return await _HANDLERS.get(call.name, _pass_to_pi)(call, session, pool)
