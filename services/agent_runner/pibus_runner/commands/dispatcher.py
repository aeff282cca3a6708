"""Taking in commands so that each runs once, however often it is sent and however long it takes.

A request is answered as soon as its command is done or safely under way. In the second case the
caller waits with further requests, so a lost reply or a restart of the bus costs nothing.
"""

import asyncio
from collections.abc import Callable
from functools import partial

from pibus_proto import commands
from pibus_proto.api import runner_api
from pibus_proto.api.runner_api import Command, Outcome, WaitQuery
from pibus_proto.errors import Refusal
from pibus_runner.commands.call import Call
from pibus_runner.commands.receipts import Receipts, unknown_outcome
from pibus_runner.commands.table import Row
from pibus_runner.pi import responses
from pibus_runner.pi.connection import PiGone
from pibus_runner.pool.ownership import OwnedElsewhere
from pibus_runner.pool.pool import Pool
from pibus_runner.session.session import Session
from pibus_runtime.bus.client import NoResponder
from pibus_runtime.service.process import Service
from pibus_runtime.tasks import wait_for

_QUICK_SECONDS = 0.1
_POLL_SECONDS = 3.0
_KEPT_SECONDS = 30.0


class CommandDispatcher:
    def __init__(
        self, service: Service, pool: Pool, receipts: Receipts, row_for: Callable[[str], Row]
    ) -> None:
        self._receipts = receipts
        self._row_for = row_for
        self._runner = service.id
        self._bus = service.bus
        self._pool = pool
        self._calls: dict[str, tuple[asyncio.Event, asyncio.Task[Outcome]]] = {}

    async def submit(self, command: Command, forward: bool = False) -> Outcome:
        """With `forward`, pass the command on if another runner turns out to own the session."""
        known = self._calls.get(command.id)
        if known is None or (known[1].done() and (known[1].exception() or not command.repeated)):
            body = bytes(command.body)
            call = Call(command, body, commands.parse(body, commands.Envelope))
            known = self._calls[command.id] = call.dispatched, asyncio.create_task(self._run(call))
            known[1].add_done_callback(lambda task: self._finished(command.id, call.dispatched))
        if not await wait_for(known[0], _POLL_SECONDS):
            return Outcome(pending_at=self._runner, dispatched=False)
        try:
            return await self._outcome(known[1], _QUICK_SECONDS)
        except OwnedElsewhere as refusal:
            if not forward:
                raise
            try:
                return await self._bus.call(runner_api.COMMAND, command.session.key, command)
            except NoResponder:
                raise refusal from None

    async def wait(self, query: WaitQuery) -> Outcome:
        if query.id not in self._calls:
            raise Refusal("conflict", "The command's response has expired.")
        return await self._outcome(self._calls[query.id][1], _POLL_SECONDS)

    async def _outcome(self, task: asyncio.Task[Outcome], seconds: float) -> Outcome:
        if not task.done():
            await asyncio.wait([task], timeout=seconds)
        return task.result() if task.done() else Outcome(pending_at=self._runner)

    def _finished(self, id_: str, dispatched: asyncio.Event) -> None:
        def forget() -> None:
            if id_ in self._calls and self._calls[id_][0] is dispatched:
                del self._calls[id_]

        dispatched.set()
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, forget)

    async def _run(self, call: Call) -> Outcome:
        pool, row = self._pool, self._row_for(call.name)
        if row.kind != "query" and (receipt := await self._receipts.find(call)):
            return receipt
        if pool.draining and not row.runs_in_drain:
            cause = "pibus is shutting down and takes no new work."
            raise Refusal("unavailable", cause, "shutting_down")
        if pool.is_owned_elsewhere(call.ref):
            raise OwnedElsewhere
        if row.before:
            await row.before(call)
        owned = pool.sessions.get(call.ref.key)
        needs_none = owned is None or not (owned.has_agent or owned.life.now.engaged)
        directly = row.without_session or (row.without_agent if needs_none else None)
        if directly and (answer := await directly(call)):
            is_keyed = call.envelope.idempotency_key
            return await self._receipts.keep(call, answer) if is_keyed else answer
        async with pool.use(call.ref) as session:
            carry_out = {"query": row.handle, "message": self._message}.get(row.kind, self._once)
            answer = await carry_out(call, session)
            await session.writer.stored()  # so that its events come before the response
            return answer

    async def _message(self, call: Call, session: Session) -> Outcome:
        if receipt := await self._receipts.find(call):  # opening the session may have written it
            return receipt
        call.on_stored = partial(self._receipts.accept, call.ref)
        answer = await self._row_for(call.name).handle(call, session)
        if responses.read(bytes(answer.response)).success:
            return await self._receipts.keep(call, answer)
        await self._receipts.withdraw(call)
        return answer

    async def _once(self, call: Call, session: Session) -> Outcome:
        row = self._row_for(call.name)
        if row.kind == "action":
            await self._receipts.keep(call, unknown_outcome(call.name))
        try:
            return await self._receipts.keep(call, await row.handle(call, session))
        except PiGone:
            raise
        except Refusal:
            await self._receipts.withdraw(call)
            raise
