"""The commands for extensions' own interfaces. None of them starts an agent."""

from typing import Annotated

from msgspec import Meta

from pibus_proto.api.runner_api import Outcome
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runner.commands.call import Call
from pibus_runner.session import background
from pibus_runner.session.session import Session

Cells = Annotated[int, Meta(ge=10, le=500)]


class Keys(Message):
    columns: Cells
    rows: Cells
    keys: Annotated[
        tuple[Annotated[str, Meta(max_length=2**20)], ...], Meta(max_length=10_000)
    ] = ()


class WantedCard(Message):
    columns: Cells
    tool_call_id: str | None = None
    entry_id: str | None = None
    expanded: bool = False


class EndJob(Message):
    pid: int


async def send_keys(call: Call, session: Session) -> Outcome:
    fields = call.fields(Keys)
    if (agent := session.agent) and agent.host == "pibus":
        await agent.connection.call("keys", object, fields)
    return call.done()


async def no_card(call: Call) -> Outcome:
    return call.done({"lines": None})


async def card(call: Call, session: Session) -> Outcome:
    fields = call.fields(WantedCard)
    if session.agent is None:
        return await no_card(call)
    call.dispatched.set()
    return call.done({"lines": await session.agent.connection.call("card", object, fields)})


async def end_job(call: Call, session: Session) -> Outcome:
    pid = call.fields(EndJob).pid
    if not (jobs := [job for job in background.jobs_in(session.writer.folded) if job.pid == pid]):
        raise Refusal("not_found", f"The session has no background process {pid}.")
    call.dispatched.set()
    await background.end_jobs(jobs)
    return call.done()
