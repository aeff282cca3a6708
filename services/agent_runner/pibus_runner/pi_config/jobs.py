"""Work that a client follows by asking. It is only in memory, as it may show a sign-in code."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from pibus_proto.api import packages_api as api
from pibus_proto.api.methods import Empty
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import as_refusal
from pibus_runtime.service.process import Service

_LIMIT_SECONDS = 900.0
_KEPT_SECONDS = 600.0
_AT_ONCE = 8


@dataclass
class Work:
    job: api.Job
    answer: Callable[[api.JobAnswer], Awaitable[object]] | None = None
    task: asyncio.Task[None] = field(init=False)


class Jobs:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._known: dict[str, Work] = {}

    async def serve(self) -> None:
        bus, runner = self._service.bus, self._service.id
        await bus.serve(api.JOB, runner, self._read)
        await bus.serve(api.ANSWER_JOB, runner, self._answer)
        await bus.serve(api.CANCEL_JOB, runner, self.cancel)

    def start(self, do: Callable[[Work], Awaitable[object]]) -> api.Job:
        if sum(work.job.state == "running" for work in self._known.values()) >= _AT_ONCE:
            raise Refusal("too_many", f"pi has {_AT_ONCE} such tasks under way. Wait for one.")
        work = Work(api.Job(f"{self._service.id}-{secrets.token_hex(8)}"))
        work.task = self._service.bus.tasks.spawn(self._run(work, do))
        self._known[work.job.id] = work
        return work.job

    async def cancel(self, query: api.JobQuery) -> Empty:
        if (work := self._known.get(query.id)) and work.task.cancel():
            await asyncio.wait([work.task])
        return Empty()

    async def _run(self, work: Work, do: Callable[[Work], Awaitable[object]]) -> None:
        job, error = work.job, "It was cancelled."
        try:
            async with asyncio.timeout(_LIMIT_SECONDS):
                await do(work)
            error = ""
        except TimeoutError:
            error = "It did not end within 15 minutes."
        except Exception as failure:
            error = as_refusal(failure, "runner", "job").message
        finally:
            job.state, job.error = "failed" if error else "done", error
            job.steps, job.question, work.answer = [], None, None
            asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._known.pop, job.id)

    def _find(self, query: api.JobQuery) -> Work:
        if query.id not in self._known:
            raise Refusal("not_found", "That task is no longer known.")
        return self._known[query.id]

    async def _read(self, query: api.JobQuery) -> api.Job:
        return self._find(query).job

    async def _answer(self, answer: api.JobAnswer) -> Empty:
        work = self._find(answer)
        if work.answer is None:
            raise Refusal("conflict", "That task asks nothing.")
        await work.answer(answer)
        return Empty()
