"""Owning a session: its lock, its lease and the right to append to its log."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pibus_proto.api import runner_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_runner.pi import strays
from pibus_runner.pool.leases import Lease, leases
from pibus_runner.pool.locks import Holder, Lock, is_held, read_holder
from pibus_runner.session.log_writer import LogWriter
from pibus_runtime.bus.client import BUS_ERRORS, Bus, NoResponder
from pibus_runtime.bus.streams import Conflict
from pibus_runtime.log.store import Log
from pibus_runtime.service.process_log import log
from pibus_runtime.site.store import SessionStore


class OwnedElsewhere(Refusal):
    def __init__(self) -> None:
        cause = "The session is open in another pibus, or in a runner that does not answer."
        super().__init__("unavailable", cause)


@dataclass
class Ownership:
    ref: SessionRef
    lock: Lock
    writer: LogWriter
    tag: str = ""

    def note_pi(self, tag: str) -> None:
        self.tag = tag
        self.lock.record(Holder(self.ref.file, tag))


class Registry:
    """Takes, renews and gives up this runner's ownerships."""

    def __init__(self, bus: Bus, store: SessionStore, runner: str) -> None:
        self.log = Log(bus)
        self._bus = bus
        self._runner = runner
        self._leases = leases(bus)
        self._locks = store.own / "locks.v1"

    async def provision(self) -> None:
        await asyncio.gather(self.log.stream.provision(), self._leases.provision())

    async def take(self, ref: SessionRef) -> Ownership:
        lock = Lock.take(self._locks, ref.key)
        if lock is None:
            raise OwnedElsewhere
        try:
            if lock.previous.tag:
                await strays.end_tagged(lock.previous.tag)
            await self._take_lease(ref)
            folded, sequence = await self.log.load(ref.key)
        except BaseException:
            lock.release(ended_well=not lock.previous.file)
            raise
        ownership = Ownership(ref, lock, LogWriter(self.log, ref.key, folded, sequence))
        ownership.note_pi("")
        return ownership

    async def renew(self, refs: list[SessionRef]) -> None:
        """Also brings back a lease that an outage let expire: the lock was ours throughout."""
        try:
            for ref in refs:
                await self._leases.put(ref.key, Lease(self._runner, ref.site, ref.file))
        except BUS_ERRORS as error:
            log.debug("leases were not renewed", error=repr(error))

    async def give_up(self, ownership: Ownership, fenced: bool) -> None:
        try:
            if not fenced:
                await self._leases.delete(ownership.ref.key)
        except BUS_ERRORS as error:
            log.debug("a lease is left to expire", error=repr(error))
        finally:
            ownership.lock.release(ended_well=not ownership.writer.unstored)

    def is_owned(self, ref: SessionRef) -> bool:
        """Whether some runner has the session's lock."""
        return is_held(self._locks / ref.key)

    def abandoned_files(self) -> list[Path]:
        """The sessions whose runner died."""
        files = [read_holder(path).file for path in self._locks.glob("*") if not is_held(path)]
        return [Path(file) for file in files if file]

    async def _take_lease(self, ref: SessionRef) -> None:
        lease, revision = await self._leases.get_revision(ref.key)
        if lease is not None and lease.runner != self._runner:
            # The lock was free, so its holder is dead, unless this disk does not share locks.
            try:
                await self._bus.call(runner_api.HEAD, ref.key, Empty(), 1.0)
            except NoResponder:
                log.info("taking over from a dead runner", session=ref.key)
            else:
                raise OwnedElsewhere
        try:
            await self._leases.put(ref.key, Lease(self._runner, ref.site, ref.file), revision)
        except Conflict:
            raise OwnedElsewhere from None
