"""A terminal on loopback: a key's echo, and a flood of `yes` with Ctrl-C at its end.

Each server is used as its own page uses it. The client draws nothing, but takes as long over the
output as a browser that shows `_SHOWN_A_SECOND` would.
"""

import asyncio
import json
import secrets
import statistics
import time
from contextlib import asynccontextmanager, closing

import httpx
import uvloop
from websockets.asyncio.client import connect

from benchmarks.servers import memory_mb, own_processes, pi_web_peer, wait_until_quiet
from tests.support.instance import Instance
from tests.support.model import Turn
from tests.support.shell import open_terminal
from tests.support.tab import Tab

_KEYS = 200
_FLOODS = 3
_FLOOD_SECONDS = 2.0
_SHOWN_A_SECOND = 5e6
_PATIENCE_SECONDS = 20.0
_WORDS = 150


class _Screen:
    def __init__(self):
        self.tail, self.changed = b"", asyncio.Event()

    async def show(self, data):
        if len(data) > 1000:
            await asyncio.sleep(len(data) / _SHOWN_A_SECOND)
        self.tail = self.tail[-1000:] + data
        self.changed.set()

    async def wait(self, typing, ending):
        """Milliseconds from the typing to the text."""
        self.tail, began = b"", time.monotonic()
        typed = asyncio.create_task(typing)
        while ending not in self.tail:
            self.changed.clear()
            await asyncio.wait_for(self.changed.wait(), _PATIENCE_SECONDS)
        took = time.monotonic() - began
        await typed
        return took * 1000


@asynccontextmanager
async def _ours(server, screen):
    url = f"{server.ws_url}/terminal?pace=shown&id={open_terminal(server, server.project)}"
    async with connect(url, additional_headers=server.headers, proxy=None) as socket:

        async def read():
            async for frame in socket:
                if isinstance(frame, bytes):
                    await screen.show(frame)
                    await socket.send(json.dumps({"type": "shown", "bytes": len(frame)}))

        reading = asyncio.create_task(read())
        yield lambda keys: socket.send(keys.encode())
        reading.cancel()


@asynccontextmanager
async def _theirs(server, screen):
    async with httpx.AsyncClient(base_url=server.url, trust_env=False, timeout=None) as http:
        place = {"id": secrets.token_hex(16), "cwd": str(server.project), "cols": 80, "rows": 24}
        await http.post("/api/cwd/validate", json={"cwd": place["cwd"]})
        (await http.post("/api/terminal", json=place)).raise_for_status()
        path = f"/api/terminal/{place['id']}"

        async def read():
            async with http.stream("GET", f"{path}/events") as events:
                async for line in events.aiter_lines():
                    if line.startswith("data:"):
                        await screen.show(json.loads(line[5:]).get("data", "").encode())

        reading = asyncio.create_task(read())
        yield lambda keys: http.post(path, json={"type": "input", "data": keys})
        reading.cancel()
        await http.delete(path)


async def _word_delay(server, model):
    tab = await Tab(server, cwd=server.project).connect()
    await tab.run("Warm up")
    prompt, arrived = model.script(Turn(words=_WORDS, rate=100)), []
    await tab.data("prompt", message=prompt)
    for word in range(_WORDS - 1):
        await tab.until(lambda word=word: f"w{word} " in tab.streamed_text)
        arrived.append(time.monotonic())
    await tab.drop()
    sent = model.requests_for(prompt)[0].sent_at
    return statistics.median(at - left for at, left in zip(arrived, sent, strict=False)) * 1000


async def _measure(server, opened, model=None):
    screen, figures = _Screen(), {}
    async with opened(server, screen) as press:
        await screen.wait(press("PS1='ready''>'; echo go$((1+1))\r"), b"go2")
        await asyncio.to_thread(wait_until_quiet, server)
        echoes = []
        for _ in range(_KEYS):
            echoes.append(await screen.wait(press("x"), b"x"))
            await asyncio.sleep(0.01)
        figures["a key's echo"] = statistics.median(echoes)
        figures["a key's echo, 99th percentile"] = statistics.quantiles(echoes, n=100)[-1]
        await screen.wait(press("\x03"), b"ready>")
        before, stops, peak = memory_mb(own_processes(server)), [], 0
        for _ in range(_FLOODS):
            await screen.wait(press("yes\r"), b"y\r\ny\r\n")
            await asyncio.sleep(_FLOOD_SECONDS)
            peak = max(peak, memory_mb(own_processes(server)))
            try:
                stops.append(await screen.wait(press("\x03"), b"ready>"))
            except TimeoutError:
                break
        figures["Ctrl-C in a flood, to the prompt"] = statistics.median(stops or [float("inf")])
        figures["growth in floods, MB"] = peak - before
        if model:
            figures["a session's word, no flood"] = await _word_delay(server, model)
            await screen.wait(press("yes\r"), b"y\r\ny\r\n")
            figures["a session's word, in a flood"] = await _word_delay(server, model)
    return {f"terminal: {name}": figure for name, figure in figures.items()}


def figures(folder, model, pi_web):
    """Ours and, given the command that starts @agegr/pi-web, its own."""
    with Instance(folder / "pibus", model) as ours:
        found = [uvloop.run(_measure(ours, _ours, model))]
    if pi_web:
        with closing(pi_web_peer(folder / "pi-web", model, pi_web)) as peer:
            found.append(uvloop.run(_measure(peer.start(), _theirs)))
    return found
