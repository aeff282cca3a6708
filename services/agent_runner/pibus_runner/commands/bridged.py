"""The commands that are one operation of the bridge."""

from typing import Literal

from pibus_proto.api.runner_api import Outcome
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runner.commands.call import Call
from pibus_runner.session import session_file
from pibus_runner.session.session import Session


class AllowAlways(Message):
    tool_call_id: str
    scope: Literal["tool", "command"]


async def allow_always(call: Call, session: Session) -> Outcome:
    fields = call.fields(AllowAlways)
    if session.agent is None:
        raise Refusal("conflict", "That call is no longer asked about.")
    return call.done(await session.agent.connection.call("allow_always", object, fields))


async def generate_name(call: Call, session: Session) -> Outcome:
    if session_file.is_new(call.ref.file):
        raise Refusal("conflict", "The session has no messages yet.", "no_messages")
    agent = await session.agent_with_model()
    call.dispatched.set()
    return call.done({"name": await agent.connection.call("generate_name", str, {})})
