"""Taking in commands so that each runs once, however often it is sent and however long it takes.

A request is answered as soon as its command is done or safely under way. In the second case the
caller waits with further requests, so a lost reply or a restart of the bus costs nothing.
"""

import asyncio

import structlog

from pibus_proto import commands
from pibus_proto.api import runner_api
from pibus_proto.api.runner_api import Command, Outcome, WaitQuery
from pibus_proto.errors import Refusal
from pibus_runner.commands import agentless, handlers
from pibus_runner.commands.calls import Call, outcome
from pibus_runner.commands.receipts import Receipts, unknown_outcome
from pibus_runner.pi import responses
from pibus_runner.pi.process import PiGone
from pibus_runner.pool.ownership import OwnedElsewhere
from pibus_runner.pool.pool import Pool
from pibus_runner.session import delivery
from pibus_runner.session.session import Session
from pibus_runtime.bus.client import NoResponder
from pibus_runtime.service.process import Service
from pibus_runtime.tasks import wait_for

log = structlog.get_logger()

_QUICK_SECONDS = 0.1
_POLL_SECONDS = 3.0
_KEPT_SECONDS = 30.0
_ENDS_WORK = {"abort", "abort_bash", "abort_retry", "stop", "extension_ui_response"}
"""Taken during a drain, and carried out even if the store is full."""


class Desk:
    def __init__(self, service: Service, pool: Pool) -> None:
        self.receipts = Receipts(service.bus)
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
        pool, key = self._pool, call.ref.key
        is_query = call.name.startswith("get_")
        if not is_query and (receipt := await self.receipts.find(call)):
            return receipt
        if pool.draining and not is_query and call.name not in _ENDS_WORK:
            raise Refusal("unavailable", "pibus is shutting down and takes no new work.")
        owned = pool.sessions.get(key)
        if owned is None and pool.is_owned_elsewhere(call.ref):
            raise OwnedElsewhere
        has_agent = owned is not None and bool(owned.agent or owned.starting or owned.dialogs)
        if answer := await agentless.answer(call, pool, self._bus, has_agent):
            return (
                await self.receipts.keep(call, answer) if call.envelope.idempotency_key else answer
            )
        async with pool.use(call.ref) as session:
            if call.name in commands.MESSAGES:
                answer = await self._message(call, session)
            elif is_query:
                answer = await handlers.handle(call, session, pool)
            else:
                answer = await self._once(call, session)
            await session.writer.stored()  # so that its events come before the response
            return answer

    async def _message(self, call: Call, session: Session) -> Outcome:
        async def stored() -> None:
            await self.receipts.accept(call, outcome(delivery.acknowledgement(call.name)))
            call.dispatched.set()

        answer = await handlers.message(call, session, stored)
        if responses.read(bytes(answer.response)).success:
            return await self.receipts.keep(call, answer)
        await self.receipts.withdraw(call)
        return answer

    async def _once(self, call: Call, session: Session) -> Outcome:
        if call.name not in _ENDS_WORK:
            await self.receipts.keep(call, unknown_outcome(call.name))
        try:
            return await self.receipts.keep(call, await handlers.handle(call, session, self._pool))
        except PiGone:
            raise
        except Refusal:
            await self.receipts.withdraw(call)
            raise
