"""Many streaming sessions and tabs at once, with recorded output standing in for pi."""

import asyncio
import json
import re
import resource
import shlex
import sys
import time
from collections import Counter
from contextlib import closing

from benchmarks import stand_in
from benchmarks.listener import Listener
from benchmarks.servers import cpu_seconds, memory_mb, own_processes
from tests.support.instance import Instance
from tests.support.model import Turn
from tests.support.tab import Tab

_WORD = re.compile(rb"@(\d+) ")
_OPENING = ("agent_start", "turn_start", "message_start", "message_update")
_SETTLE_SECONDS = 10
_DELAYS = Counter()


async def _record(folder, model):
    """Real pi's events up to an answer's first word, without what pibus adds to them."""
    with Instance(folder / "recording", model) as pibus:
        tab = await Tab(pibus, cwd=pibus.project).connect()
        await tab.run(model.script(Turn(words=1)))
        await tab.drop()
    lines = []
    for record in tab.records:
        if record["type"] in _OPENING and record.get("message", {}).get("role") in (
            None,
            "assistant",
        ):
            plain = {name: value for name, value in record.items() if name not in ("cursor", "at")}
            if "message" in plain:
                plain["message"]["content"] = []
            lines.append(json.dumps(plain, separators=(",", ":")) + "\n")
            if "text_delta" in lines[-1]:
                return "".join(lines)
    raise AssertionError("pi sent no delta")


class _Timing(Listener):
    """One tab of each session times its words; the others only take them."""

    def data_received(self, data):
        super().data_received(data)
        now = int(time.monotonic() * 1000)
        _DELAYS.update(now - int(written) for written in _WORD.findall(data))


def _percentile(counts, share):
    seen = 0
    for value in sorted(counts):
        if (seen := seen + counts[value]) >= share * counts.total():
            return value
    raise AssertionError("no word arrived")


async def measure(folder, model, sessions=200, tabs_each=5, seconds=600):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_000), hard))
    (folder / "recording.jsonl").write_text(await _record(folder, model))
    program = folder / "stand-in"
    program.write_text(
        f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", stand_in.__file__])} "$@"\n'
    )
    program.chmod(0o755)
    env = {"PI_BIN": program, stand_in.RECORDING: folder / "recording.jsonl"}
    with closing(Instance(folder / "load", model, env=env)) as pibus:
        pibus.start()
        firsts, tabs = [], []
        for _ in range(sessions):
            first = await _Timing.open(pibus, keep=True, cwd=pibus.project, frames="lines")
            await first.ask("get_tree")
            file = re.search(rb'"file":"(.*?)"', first.received)[1].decode()
            first.chunks = None
            firsts.append(first)
            for _ in range(tabs_each - 1):
                tabs.append(await Listener.open(pibus, session=file, frames="lines"))
                tabs[-1].read_seldom()
        for first in firsts:
            first.send("prompt", message="go")
            await asyncio.sleep(0.011)
        processes = own_processes(pibus)
        await asyncio.sleep(_SETTLE_SECONDS)

        _DELAYS.clear()
        cpu = cpu_seconds(processes)
        await asyncio.sleep(seconds / 2)
        halfway = await asyncio.to_thread(memory_mb, processes)
        await asyncio.sleep(seconds / 2)
        delays, cpu = _DELAYS.copy(), cpu_seconds(processes) - cpu
        assert not any(tab.transport.is_closing() for tab in tabs + firsts)
        figures = {
            "load_words_per_second": delays.total() / seconds,
            "load_delay_median": _percentile(delays, 0.5),
            "load_delay_p99": _percentile(delays, 0.99),
            "load_cpu_percent": cpu / seconds * 100,
            "load_memory_halfway_mb": halfway,
            "load_memory_at_end_mb": memory_mb(processes),
        }
        for tab in tabs + firsts:
            tab.close()
    return figures
