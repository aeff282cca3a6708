"""The compactor's process.

It remembers nothing about a session: checkpoints are in the session, each question brings the
session's outline, and summary times are on the bus. So any compactor can answer any question.
"""

from functools import cached_property

from pibus_compactor import policy
from pibus_compactor.diagnostics import Diagnostics
from pibus_proto import compaction as api
from pibus_proto import subjects
from pibus_proto.compaction import Config, Decision, DiagnosticEvent, EventQuery, Events, Situation
from pibus_proto.wire import Message, encode
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS
from pibus_runtime.service.metrics import Counter, Histogram
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

_EVENTS = "pibus_rpc.compaction_events"
_TIMES_KEPT = 5
_TIMES_SECONDS = 30 * 86_400
_EXPIRY_SECONDS = 3600

_waits = Histogram("pibus_compaction_wait_seconds", "How long an agent waited for a compaction.")
_events = Counter("pibus_compaction_events", "Steps of compactions, by kind.", ["kind"])


class _Batch(Message):
    """Goes to every compactor, so that each can answer about every session."""

    events: list[DiagnosticEvent]
    config: Config


class Compactor:
    def __init__(self, service: Service) -> None:
        self._bus = service.bus
        self._home = service.settings.home
        self._times = Bucket(self._bus, "pibus_summary_times_v1", dict[str, int], _TIMES_SECONDS)

    @cached_property
    def _diagnostics(self) -> Diagnostics:
        return Diagnostics(self._home)

    async def decide(self, situation: Situation) -> Decision:
        if situation.events:
            await self._bus.publish(_EVENTS, encode(_Batch([*situation.events], situation.config)))
        for event in situation.events:
            _events.labels(event.kind).inc()
            if event.kind in ("committed", "native"):
                _waits.observe(event.numbers["waitedMs"] / 1000)
        times = {}
        try:
            for event in situation.events:
                await self._learn(event)
            times = await self._times.get(subjects.token(situation.outline.model)) or {}
        except BUS_ERRORS as error:
            log.warning("summary times are not known", error=repr(error))
        return policy.decide(situation, list(times.values()))

    def record(self, batch: _Batch) -> None:
        self._bus.tasks.spawn(self._diagnostics.record(batch.events, batch.config))

    async def find(self, query: EventQuery) -> Events:
        return await self._diagnostics.find(query)

    async def _learn(self, event: DiagnosticEvent) -> None:
        if event.kind == "ready":
            took = event.numbers["ms"]
        elif event.kind == "native" and event.numbers["requests"]:
            took = event.numbers["waitedMs"] // event.numbers["requests"]
        else:
            return
        key = subjects.token(event.model)
        times = (await self._times.get(key) or {}) | {event.id: took}
        await self._times.put(key, dict(list(times.items())[-_TIMES_KEPT:]))


async def serve(service: Service) -> None:
    compactor = Compactor(service)
    await service.bus.listen(_EVENTS, _Batch, compactor.record)
    await service.bus.serve(api.DECIDE, api.ANY_COMPACTOR, compactor.decide)
    await service.bus.serve(api.DIAGNOSTICS, api.ANY_COMPACTOR, compactor.find)
    service.ready()
    while not await wait_for(service.stopping, _EXPIRY_SECONDS):
        await compactor.find(EventQuery())  # every use drops what has expired
