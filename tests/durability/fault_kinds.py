"""The faults of the fault run."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress

import httpx
import psutil

from tests.support.damage import cut_power, stored_files, zero_tail
from tests.support.terminal import PiTerminal
from tests.support.waiting import until

MAY_INTERRUPT = {
    ("kill", "pi"),
    ("kill", "supervisor"),
    ("close", "terminal"),
    ("fill", "disk"),
    ("zero", "home"),
    ("zero", "store"),
}
FAULTS = [
    *(("kill", name) for name in ("gateway", "indexer", "compactor", "nats", "runner")),
    *(("freeze", name) for name in ("gateway", "indexer", "nats", "runner")),
    *[("drop", "link")] * 3,
    ("restart", "pibus"),
    *sorted(MAY_INTERRUPT),
]


class Scene:
    """What faults happen to. The first tab's session is opened in a terminal after each."""

    def __init__(self, pibus, tabs, chance):
        self.pibus, self.tabs, self.chance = pibus, tabs, chance
        self.terminal = None

    def open_terminal(self):
        if self.terminal is None or self.terminal.process.poll() is not None:
            self.terminal = PiTerminal(
                self.pibus, self.pibus.project, "--session", self.tabs[0].file
            )

    def agents(self):
        with suppress(httpx.HTTPError):
            listed = self.pibus.http.get("/api/agents").raise_for_status().json()["agents"]
            return [agent["pid"] for agent in listed]
        return []

    def pis(self):
        """Also one that is starting."""
        runner = psutil.Process(self.pibus.pid("runner"))
        pids = {*self.agents(), *(child.pid for child in runner.children())}
        return sorted(pids | ({self.terminal.process.pid} if self.terminal else set()))

    def signal(self, pids, number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    async def __aenter__(self):
        self.open_terminal()

    async def __aexit__(self, *_):
        await asyncio.to_thread(self.terminal.hang_up)


async def inflict(scene, fault):
    pibus, chance = scene.pibus, scene.chance
    scene.open_terminal()
    match fault:
        case "drop", _:
            await chance.choice(scene.tabs).drop()
        case "kill", "pi":
            scene.signal([pid := chance.choice(scene.pis())], signal.SIGKILL)
            await until(lambda: pid not in scene.agents())
        case "close", _:
            await asyncio.to_thread(scene.terminal.hang_up)
            await until(lambda: scene.terminal.process.pid not in scene.agents())
        case "kill", "supervisor":
            pibus.kill("supervisor")
            await until(lambda: not pibus.processes())
            await asyncio.to_thread(pibus.start)
        case "kill", service:
            await asyncio.to_thread(pibus.kill, service)
        case "freeze", service:
            pid = pibus.kill(service, signal.SIGSTOP)
            await asyncio.sleep(chance.uniform(0.2, 1.6))  # often past the lease
            os.kill(pid, signal.SIGCONT)
        case "restart", _:
            pibus.processes()
            done = await asyncio.to_thread(pibus.run, "restart")
            assert done.returncode == 0, done.stderr
        case "fill", _:
            await _fill_disk(scene)
        case "zero", where:
            await _cut_power(scene, pibus.home if where == "home" else pibus.sessions)
    await asyncio.to_thread(pibus.wait_ready)
    if fault in MAY_INTERRUPT:  # until every interruption that it has caused is on record
        before = [len(tab.seen) for tab in scene.tabs]
        await until(
            lambda: all(len(t.seen) > n for t, n in zip(scene.tabs, before, strict=True)), 90
        )


async def _fill_disk(scene):
    """Without a disk of its own to fill, each pi's files may grow by only a part of a line."""
    folder = scene.pibus.folder
    if folder.is_mount():
        with (folder / "filler").open("wb", 0) as filler, suppress(OSError):
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(folder).free - 2**20)
            filler.seek(0, os.SEEK_END)
            while True:
                filler.write(bytes(4096))
        await asyncio.sleep(scene.chance.uniform(0.5, 2))
        (folder / "filler").unlink()
        return
    limited = []
    for agent in scene.pibus.http.get("/api/agents").json()["agents"]:
        with suppress(psutil.Error, OSError):
            limited.append(process := psutil.Process(agent["pid"]))
            room = os.stat(agent["file"]).st_size + 50  # noqa: PTH116
            process.rlimit(psutil.RLIMIT_FSIZE, (room, psutil.RLIM_INFINITY))
    await asyncio.sleep(1.5)
    for process in limited:
        with suppress(psutil.Error):
            process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))


async def _cut_power(scene, folder):
    """The end of every file that pibus keeps in the folder reads as zeros afterwards.

    The agents stall first. Words that were only in the zeroed end of the log could not be anywhere.
    """
    pibus, stalled = scene.pibus, set()
    while more := set(scene.pis()) - stalled:
        scene.signal(more, signal.SIGSTOP)
        stalled |= more
        await asyncio.sleep(1.3)
    cut_power(pibus)
    scene.signal(stalled, signal.SIGKILL)
    scene.terminal.process.wait()
    for file in stored_files(pibus):
        if file.is_relative_to(folder):
            zero_tail(file)
    await asyncio.to_thread(pibus.start)
