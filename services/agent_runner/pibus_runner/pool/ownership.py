"""Owning a session: its lock, its lease and the right to append to its log."""

import asyncio
import os
from dataclasses import dataclass, field

from pibus_proto.api import runner_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import SessionRef
from pibus_proto.errors import Refusal
from pibus_runner.pi import strays
from pibus_runner.pi.process import Pi
from pibus_runner.pool.leases import Lease, leases
from pibus_runner.pool.locks import Holder, Lock, is_held, read_holder
from pibus_runner.pool.returning import is_running
from pibus_runner.pool.unfinished import Unfinished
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
    unfinished: Unfinished
    holder: Holder = field(default_factory=Holder)

    @property
    def claim(self) -> dict[str, object]:
        """By which the bridge knows, without a runner, whether its pi is still the writer."""
        return {"runner": os.getpid(), "lock": str(self.lock.path), "tag": self.holder.tag}

    def note_pi(self, pi: Pi | None) -> None:
        file = self.ref.file
        self.holder = Holder(file, pi.tag, pi.pid, pi.pipes) if pi else Holder(file)
        self.lock.record(self.holder)

    def note_work(self, tag: str | None) -> None:
        """None says that all work is finished."""
        if tag or self.holder.work:
            self.holder.work = (*self.holder.work, tag) if tag else ()
            self.lock.record(self.holder)

    async def keep_unfinished(self, is_last: bool = False) -> None:
        await self.unfinished.follow(self.ref.file, self.writer.folded, is_last)


class Registry:
    """Takes, renews and gives up this runner's ownerships."""

    def __init__(self, bus: Bus, store: SessionStore, runner: str) -> None:
        self.log = Log(bus)
        self._bus = bus
        self._runner = runner
        self._leases = leases(bus)
        self._locks = store.own / "locks.v1"
        self._unfinished = store.own / "unfinished.v1"
        self._of_others: set[str] = set()

    async def provision(self) -> None:
        await asyncio.gather(self.log.stream.provision(), self._leases.provision())

    async def take(self, ref: SessionRef) -> Ownership:
        lock = Lock.take(self._locks, ref.key)
        if lock is None:
            raise OwnedElsewhere
        try:
            await self._take_lease(ref)
            unfinished = self.unfinished(ref.key)
            _, copy = unfinished.read() or ("", None)
            folded, sequence = await self.log.load(ref.key, copy)
            writer = LogWriter(self.log, ref.key, folded, sequence)
            if folded is copy:
                await writer.snapshot()
        except BaseException:
            lock.release(ended_well=not lock.previous.file)
            raise
        return Ownership(ref, lock, writer, unfinished, lock.previous)

    def unfinished(self, key: str) -> Unfinished:
        return Unfinished(self._unfinished / key)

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

    def unfinished_files(self) -> list[str]:
        found = [Unfinished(path).read() for path in self._unfinished.glob("[!.]*")]
        return [file for file, _ in filter(None, found)]

    async def abandoned_files(self) -> list[str]:
        """The sessions whose runner died.

        If that runner had another log, as in a second instance on this store, the end is for that
        instance to record. Only the processes that its pi has left are ended here.
        """
        files = []
        for path in self._locks.glob("*"):
            holder = read_holder(path)
            if not holder.file or holder.tag in self._of_others or is_held(path):
                continue
            if not holder.tag or (await self.log.load(path.name))[0].alive:
                files.append(holder.file)
            elif not is_held(path) and not is_running(holder):
                self._of_others.add(holder.tag)
                await strays.end_tagged(holder.tags)
        return files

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
