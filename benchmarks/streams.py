"""From the model to the tab, with real pi. Every function works on pibus and on pi-web-chat.

Figures are milliseconds unless their name says otherwise.
"""

import asyncio
import re
import statistics
import sys
import time
from urllib.parse import urlencode

from benchmarks.listener import Listener
from benchmarks.servers import Peer, cpu_seconds, own_processes, wait_until_quiet
from tests.support.model import Gate, Turn
from tests.support.waiting import until

_SETTLED = b'"type":"agent_settled"'
_WORD = re.compile(rb'"delta":"w(\d+) "')
_PEER_BUFFER_WORDS = 1900
"""By default pi-web-chat keeps 2,000 events for a tab that is away, and loses the older ones."""
_READER = """
import sys, time, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
request = urllib.request.Request(sys.argv[1], headers={"Authorization": input()})
while True:
    with opener.open(request) as response:
        while response.read(2**20): pass
    time.sleep(1)
"""


async def _quiet(server):
    await asyncio.to_thread(wait_until_quiet, server)


async def _run(tabs, prompt):
    settled = [tab.expect(_SETTLED) for tab in tabs]
    tabs[0].send("prompt", message=prompt)
    await asyncio.gather(*settled)


async def _session(server, model):
    """A tab on a session whose pi has answered once, and the query that joins it."""
    tab = await Listener.open(server, keep=True, cwd=server.project)
    await _run([tab], model.script(Turn(words=2000)))
    await tab.ask("get_state")
    file = re.search(rb'"sessionFile":"(.*?)"', tab.received)[1].decode()
    await _quiet(server)
    tab.chunks.clear()
    return tab, {"cwd": server.project, "session": file}


async def first_word(server, model, rounds=7):
    """From opening the socket of a new session, with the prompt sent at once."""
    times = []
    for _ in range(rounds + 1):
        await _quiet(server)
        started = time.monotonic()
        tab = await Listener.open(server, cwd=server.project)
        word = tab.expect(b'"text_delta"')
        await _run([tab], model.script(Turn(words=20, rate=200)))
        times.append((await word - started) * 1000)
        tab.close()
    return {"first_word": statistics.median(times[1:])}


async def catch_up(server, model, words, rounds=3):
    """A tab leaves at the start of an answer and returns when the model has said these words."""
    times, sizes = [], []
    for _ in range(rounds):
        # A new session each time: pi-web-chat would replay the earlier rounds too.
        tab, query = await _session(server, model)
        gates = Gate(at=1), Gate(at=words + 1)
        started = tab.expect(b'"w0 "')
        tab.send("prompt", message=model.script(Turn(words=words + 2, gate=gates)))
        await started
        cursor = re.findall(rb'"cursor":"(.*?)"', tab.received)[-1:]
        tab.close()
        await _quiet(server)
        gates[0].release()
        await until(gates[1].reached, timeout=600)
        await _quiet(server)

        began = time.monotonic()
        tab = await Listener.open(server, keep=True, **query, after=b"".join(cursor).decode())
        times.append((await tab.replayed - began) * 1000)
        sizes.append(tab.bytes / 1000)
        assert len(set(re.findall(rb"w\d+ ", tab.received)) - {b"w0 "}) == words
        settled = tab.expect(_SETTLED)
        tab.send("abort")
        await settled
        tab.close()
    name = f"catch_up_{words}_words"
    return {name: statistics.median(times), f"{name}_kb": statistics.median(sizes)}


async def fan_out(server, model, words, rate, count, frames=""):
    """CPU seconds of the server, without pi, for one answer to `count` tabs."""
    first, query = await _session(server, model)
    tabs = [await Listener.open(server, **query, frames=frames) for _ in range(count)]
    first.close()
    await _quiet(server)
    processes = own_processes(server)
    before = cpu_seconds(processes)
    await _run(tabs, model.script(Turn(words=words, rate=rate)))
    used = cpu_seconds(processes) - before
    assert min(tab.bytes for tab in tabs) > words * 5
    for tab in tabs:
        tab.close()
    shape = f"{words}_words_{f'at_{rate}' if rate else 'burst'}_to_{count}_tabs"
    return {f"cpu_s_{shape}{frames and '_lines'}": used}


async def burst(server, model, words):
    """Until a tab has the end of an answer that the model gives at once."""
    tab, _ = await _session(server, model)
    started = time.monotonic()
    await _run([tab], model.script(Turn(words=words)))
    tab.close()
    return {f"burst_of_{words}_words": (time.monotonic() - started) * 1000}


async def latency(server, model, large=None, words=1000):
    """At 100 words a second. With `large`, another process opens that session again and again."""
    tab, _ = await _session(server, model)
    reader = None
    if large:
        address = f"{server.url}/api/session?{urlencode({'file': large})}"
        reader = await asyncio.create_subprocess_exec(
            sys.executable, "-c", _READER, address, stdin=asyncio.subprocess.PIPE
        )
        reader.stdin.write(server.headers["Authorization"].encode() + b"\n")
    await _run([tab], model.script(Turn(words=words, rate=100)))
    tab.close()
    if reader:
        assert reader.returncode is None
        reader.kill()
        await reader.wait()
    sent = model.requests[-1].sent_at
    delays = [(at - sent[int(n)]) * 1000 for at, data in tab.chunks for n in _WORD.findall(data)]
    assert len(delays) > words * 0.98  # a read can split a word's record
    name = "word_delay_while_reading" if large else "word_delay"
    p99 = statistics.quantiles(delays, n=100)[-1]
    return {f"{name}_median": statistics.median(delays), f"{name}_p99": p99}


async def measure(server, model, store, scale):
    figures = await first_word(server, model)
    figures |= await latency(server, model)
    figures |= await latency(server, model, store.large)
    figures |= await catch_up(server, model, _PEER_BUFFER_WORDS)
    for frames in ("",) if isinstance(server, Peer) else ("", "lines"):
        figures |= await fan_out(server, model, round(2000 * scale), 400, 100, frames)
        figures |= await fan_out(server, model, round(20_000 * scale), 0, 20, frames)
    if isinstance(server, Peer):
        server.stop()
        server.env["EVENT_BUFFER_SIZE"] = "1000000"
        server.start()
    for words in (round(4500 * scale), *[100_000] * (scale == 1)):
        longer = await catch_up(server, model, words)
        figures |= {f"{name} (peer's buffer enlarged)": figure for name, figure in longer.items()}
    return figures
