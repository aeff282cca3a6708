"""What the link costs a terminal's pi, and how soon its words reach a tab."""

import asyncio
import os
import signal
import statistics
import time
from contextlib import ExitStack, closing

from tests.support.instance import Instance
from tests.support.model import MODEL, Turn
from tests.support.tab import Tab
from tests.support.terminal import PiTerminal
from tests.support.waiting import until

_ENV = {"PIBUS_SPARE_AGENTS": 0}
_STARTS = 21
_WORDS = 300
_OTHER_EXTENSION = "export default () => {};"


async def linked_terminal(pibus):
    terminal = PiTerminal(pibus, pibus.project)
    agents = await until(lambda: pibus.http.get("/api/agents").json()["agents"])
    return terminal, await Tab(pibus, file=agents[0]["file"]).connect()


async def measure(folder, model):
    """The starts take turns, so that a slow moment of the machine slows each kind alike."""
    kinds = ["alone", "with an empty extension"]
    kinds += [f"with the link, pibus {state}" for state in ("absent", "running", "frozen")]
    with ExitStack() as stack:
        each = [Instance(folder / str(n), model, env=_ENV) for n in range(len(kinds))]
        _, other, absent, running, frozen = [stack.enter_context(closing(one)) for one in each]
        (other.agent / "extensions").mkdir()
        (other.agent / "extensions/other.ts").write_text(_OTHER_EXTENSION)
        for pibus in (absent, running, frozen):
            pibus.run("link", "install")
        running.start()
        stack.callback(os.kill, frozen.start().kill("runner", signal.SIGSTOP), signal.SIGCONT)
        rounds = [[_start(pibus) for pibus in each] for _ in range(_STARTS)]
        medians = map(statistics.median, zip(*rounds, strict=True))
        figures = {f"pi's start {kind}": ms for kind, ms in zip(kinds, medians, strict=True)}
        await until(lambda: not running.http.get("/api/agents").json()["agents"])
        return figures | {"a terminal's word to a tab, median": await _word_delay(running, model)}


def _start(pibus):
    """Until the model's name is in the footer, which pi draws once its extensions have started."""
    began = time.perf_counter()
    terminal = PiTerminal(pibus, pibus.project)
    while MODEL not in terminal.text:
        time.sleep(0.002)
    took = time.perf_counter() - began
    terminal.hang_up()
    time.sleep(0.1)  # for the runner to let it go
    return took * 1000


async def _word_delay(pibus, model):
    terminal, tab = await linked_terminal(pibus)
    terminal.type(model.script(Turn(words=_WORDS, rate=50)))
    arrived = []

    def note():
        arrived.extend([time.monotonic()] * (len(tab.streamed_text.split()) - len(arrived)))
        return len(arrived) == _WORDS

    await tab.until(note)
    await tab.drop()
    await asyncio.to_thread(terminal.hang_up)
    pairs = zip(model.requests[-1].sent_at, arrived, strict=True)
    return statistics.median(got - sent for sent, got in pairs) * 1000
