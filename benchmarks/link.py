"""What the link costs a terminal's pi, and how soon its words reach a tab."""

import asyncio
import signal
import statistics
import time
from contextlib import closing

from tests.support.instance import Instance
from tests.support.model import MODEL, Turn
from tests.support.tab import Tab
from tests.support.terminal import PiTerminal
from tests.support.waiting import until

_STARTS = 11
_WORDS = 300
_OTHER_EXTENSION = "export default () => {};"


async def linked_terminal(pibus):
    terminal = PiTerminal(pibus, pibus.project)
    agents = await until(lambda: pibus.http.get("/api/agents").json()["agents"])
    return terminal, await Tab(pibus, file=agents[0]["file"]).connect()


async def measure(folder, model):
    with closing(Instance(folder, model, env={"PIBUS_SPARE_AGENTS": 0})) as pibus:
        figures = {"pi's start": _start(pibus)}
        pibus.run("link", "install")
        figures["with the link, pibus absent"] = _start(pibus)
        pibus.start()
        figures["with the link, pibus running"] = _start(pibus)
        pibus.kill("runner", signal.SIGSTOP)
        figures["with the link, pibus frozen"] = _start(pibus)
        pibus.kill("runner", signal.SIGCONT)
        await until(lambda: not pibus.http.get("/api/agents").json()["agents"])
        figures["a terminal's word to a tab, median"] = await _word_delay(pibus, model)
        pibus.run("link", "uninstall")
        (pibus.agent / "extensions").mkdir()
        (pibus.agent / "extensions/other.ts").write_text(_OTHER_EXTENSION)
        return figures | {"pi's start with an empty extension instead": _start(pibus)}


def _start(pibus):
    """Until the model's name is in the footer, which pi draws once its extensions have started."""

    def once():
        began = time.perf_counter()
        terminal = PiTerminal(pibus, pibus.project)
        while MODEL not in terminal.text:
            time.sleep(0.002)
        took = time.perf_counter() - began
        terminal.hang_up()
        return took * 1000

    return statistics.median([once() for _ in range(_STARTS)])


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
