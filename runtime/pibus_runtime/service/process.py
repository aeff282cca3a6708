"""The life of a service process: connect, serve, stop."""

import asyncio
import gc
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable

import uvloop

from pibus_proto.api.methods import READY, Empty
from pibus_proto.api.metrics_api import METRICS, Readings
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.bus.streams import provision_all
from pibus_runtime.service import metrics, process_log
from pibus_runtime.service.members import Member, Role, members, stay_listed
from pibus_runtime.service.process_log import log
from pibus_runtime.service.settings import SUPERVISED, SettingError, Settings

_CLOSING_SECONDS = 3.0
_COLLECT_AFTER_OBJECTS = 10_000
"""Above what hundreds of streams have in flight, so that streaming alone starts no collection."""


class Service:
    """What a service's `serve` function is given. It returns once `stopping` is set."""

    def __init__(self, role: Role, settings: Settings) -> None:
        self.id = secrets.token_hex(6)
        self.role: Role = role
        self.settings = settings
        self.bus = Bus(settings)
        self.stopping = asyncio.Event()
        """Take no new work and let what runs settle."""
        self.hurry = asyncio.Event()
        """Do not wait for anything to settle."""
        self.restarting = asyncio.Event()
        """Another process is about to take this one's place, so leave to it what can go on."""
        self.host_label = settings.pibus_site or socket.gethostname()
        """What users call this machine. A container's host name would tell them nothing."""
        self._is_serving = False
        self._store_fault: str | None = None
        metrics.Gauge(
            "pibus_ready", "1 while the service takes work.", lambda: not self.not_ready_reason()
        )
        metrics.Gauge("pibus_cpu_seconds", "CPU time since the start.", time.process_time)

    def not_ready_reason(self) -> str | None:
        """Why the service takes no work, if it does not."""
        if self.stopping.is_set():
            return f"The {self.role} is stopping."
        if not self.bus.nats.is_connected:
            return "The NATS server cannot be reached."
        if self._store_fault:
            return f"The NATS server stores nothing: {self._store_fault.rstrip('.')}."
        return None if self._is_serving else f"The {self.role} is starting."

    def ready(self, site: str | None = None) -> None:
        """Say that requests are now served."""
        self._is_serving = True
        gc.freeze()  # or each full collection stops the loop to walk all that was imported
        gc.set_threshold(_COLLECT_AFTER_OBJECTS, 2, 2)  # full ones stay about as frequent
        member = Member(self.id, self.role, site, self.host_label, os.getpid())
        self.bus.tasks.spawn(self._stay_ready(member))
        self.bus.tasks.spawn(provision_all(self.bus))
        log.info("ready")

    async def _stay_ready(self, member: Member) -> None:
        await self.bus.serve(READY, self.id, self._confirm_ready)
        await self.bus.serve(METRICS, self.id, _read_metrics)
        await stay_listed(self.bus, member, self._note_store_fault)

    def _note_store_fault(self, fault: str | None) -> None:
        self._store_fault = fault

    async def _confirm_ready(self, _: Empty) -> Empty:
        if cause := self.not_ready_reason():
            raise Refusal("unavailable", cause)
        return Empty()

    def _signalled(self) -> None:
        (self.hurry if self.stopping.is_set() else self.stopping).set()

    def _orphaned(self) -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        self._give_up()

    def _make_way(self) -> None:
        self.restarting.set()
        self._give_up()

    def _give_up(self) -> None:
        self.stopping.set()
        self.hurry.set()


def run(role: Role, settings: Settings, serve: Callable[[Service], Awaitable[None]]) -> None:
    """Run one service until a signal stops it. A second signal cuts the drain short."""
    if not settings.nats_url:
        raise SettingError(f"NATS_URL is not set, and the {role}, started on its own, needs it")
    process_log.configure(role, settings.pibus_log_level)
    uvloop.run(_live_observed(Service(role, settings), serve))


async def _read_metrics(_: Empty) -> Readings:
    return metrics.read()


async def _live_observed(service: Service, serve: Callable[[Service], Awaitable[None]]) -> None:
    # A gateway has these routes on its own port, with the metrics behind the token.
    if service.role == "gateway" or not service.settings.pibus_health_port:
        await _live(service, serve)
        return
    from pibus_runtime.service import health  # uvicorn, in three processes that rarely need it

    async with health.served(service.settings, service.not_ready_reason, {"role": service.role}):
        await _live(service, serve)


async def _live(service: Service, serve: Callable[[Service], Awaitable[None]]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, service._signalled)
    loop.add_signal_handler(signal.SIGUSR1, service._make_way)
    if os.environ.get(SUPERVISED):
        loop.add_reader(sys.stdin, service._orphaned)

    connecting = asyncio.create_task(service.bus.connect())
    stopped = asyncio.create_task(service.stopping.wait())
    await asyncio.wait([connecting, stopped], return_when=asyncio.FIRST_COMPLETED)
    if not connecting.done():
        return
    connecting.result()
    cut_off = service.bus.tasks.spawn(service.bus.closed.wait())
    cut_off.add_done_callback(lambda _: service._give_up())
    try:
        await serve(service)
        if service.bus.closed.is_set():
            sys.exit(f"The NATS server closed the connection: {service.bus.nats.last_error}")
    finally:
        # Closing can hang when the server goes away at the same moment. The work is done by now.
        backstop = threading.Timer(_CLOSING_SECONDS, os._exit, [int(sys.exception() is not None)])
        backstop.daemon = True
        backstop.start()
        await service.bus.tasks.close()
        try:
            async with asyncio.timeout(0.5):
                await members(service.bus).delete(service.id)
        except BUS_ERRORS:
            log.debug("left listed until the entry expires")
        await service.bus.close()
