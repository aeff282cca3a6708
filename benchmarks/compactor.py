"""Waiting for compaction, in pibus and in pi alone: `python -m benchmarks.compactor [NAME ...]`.

One long run on default settings. The scripted model paces the context's growth, takes four seconds
for each summary and refuses oversized requests. Three fifths of the growth is tool output.
"""

import asyncio
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.link import linked_terminal
from tests.support.instance import Instance
from tests.support.model import Model, Turn
from tests.support.programs import clean_environment, pi_command
from tests.support.tab import Tab

_SUMMARY_SECONDS = 4
_SUMMARY_TOKENS = 1000
_TURN_TOKENS = 3000
_SECONDS = 600


@dataclass(frozen=True)
class Scenario:
    tokens_per_second: int
    window: int
    tokens: int
    """The run ends midway between two of pi's own compactions, which favours neither side."""


SCENARIOS = {
    "3k": Scenario(3000, 200_000, 585_000),
    "6k": Scenario(6000, 100_000, 480_000),
    "17k": Scenario(17_000, 100_000, 480_000),
}


def figures(names=tuple(SCENARIOS)):
    """Named figures such as `6k.pibus.waited_s`. The scenarios run at once: they mostly wait."""

    async def run_all():
        return await asyncio.gather(*(compare(SCENARIOS[name]) for name in names))

    results = zip(names, asyncio.run(run_all()), strict=True)
    return {f"{name}.{key}": value for name, found in results for key, value in found.items()}


async def compare(scenario):
    runs = (_pibus, _pi_alone, partial(_pibus, in_terminal=True))
    ours, alone, linked = await asyncio.gather(*(_measure(scenario, run) for run in runs))
    found = {f"pibus.{k}": v for k, v in ours.items()} | {f"pi.{k}": v for k, v in alone.items()}
    found["terminal.waited_s"] = linked["waited_s"]
    compared = ("waited_s", "summarizer_tokens", "main_input_tokens")
    return found | {f"ratio.{key}": round(ours[key] / alone[key], 2) for key in compared}


async def _measure(scenario, run):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(Model(scenario.window))
        (folder / "project").mkdir()
        (folder / "project" / "notes.txt").write_text(_text(_TURN_TOKENS * 3 // 5))
        _script(model, scenario)
        events = await run(folder, model)

    started = [at for at, event in events if event["type"] == "compaction_start"]
    ended = [at for at, event in events if event["type"] == "compaction_end"]
    waited = sum(end - start for start, end in zip(started, ended, strict=True))
    main = [request for request in model.requests if not request.is_summary]
    assert len(main) >= scenario.tokens // _TURN_TOKENS, "the run ended early"
    seconds = main[-1].ended_at - main[0].at
    return {
        "waited_s": round(waited, 1),
        "run_s": round(seconds, 1),
        "longest_pause_s": round(max(b.at - a.ended_at for a, b in pairwise(main)), 2),
        "tokens_per_s": round(scenario.tokens / (seconds - waited)),
        "compactions": sum(b.prompt_tokens < a.prompt_tokens for a, b in pairwise(main)),
        "overflows": sum(request.status == 400 for request in model.requests),
        # A summary that the run's end cut short counts in full.
        "summarizer_tokens": sum(r.prompt_tokens + _SUMMARY_TOKENS for r in model.summaries),
        "main_input_tokens": sum(request.prompt_tokens for request in main),
    }


def _text(tokens):
    return ("x" * 398 + "\n") * (tokens // 100)


def _script(model, scenario):
    period = _TURN_TOKENS / scenario.tokens_per_second

    def answer(request):
        earlier = [r for r in model.requests if not r.is_summary]
        if len(earlier) >= scenario.tokens // _TURN_TOKENS:
            return Turn(say="Done.")
        # pi's own time between two requests is part of the pace, unless it was compacting.
        pause = request.at - (earlier[-1].ended_at or request.at) if earlier else 0
        return Turn(
            say=_text(_TURN_TOKENS * 2 // 5),
            tools=[("read", {"path": "notes.txt"})],
            delay=period - pause if pause < period else period,
        )

    model.refuse_overflow = True
    model.unscripted = answer
    model.summary = lambda _: Turn(say=_text(_SUMMARY_TOKENS), delay=_SUMMARY_SECONDS)


async def _pibus(folder, model, in_terminal=False):
    instance, terminal = Instance(folder, model), None
    try:
        await asyncio.to_thread(instance.start)
        if in_terminal:
            instance.http.post("/api/link").raise_for_status()
            terminal, tab = await linked_terminal(instance)
            terminal.type("Work")
        else:
            tab = await Tab(instance, cwd=instance.project).connect()
            await tab.data("prompt", message="Work")
        events = []

        def settled():
            new = tab.records[len(events) :]
            events.extend((time.monotonic(), record) for record in new)
            return any(record["type"] == "agent_settled" for record in new)

        await tab.until(settled, _SECONDS)
        await tab.drop()
        return events
    finally:
        if terminal:
            await asyncio.to_thread(terminal.hang_up)
        await asyncio.to_thread(instance.close)


async def _pi_alone(folder, model):
    pi = await asyncio.create_subprocess_exec(
        *[*pi_command(), "--mode", "rpc"],
        env=clean_environment(model.write_agent_folder(folder / "agent")),
        cwd=folder / "project",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=2**27,
    )
    try:
        pi.stdin.write(b'{"type":"prompt","message":"Work"}\n')
        events = []
        while not events or events[-1][1]["type"] != "agent_settled":
            line = await asyncio.wait_for(pi.stdout.readline(), _SECONDS)
            events.append((time.monotonic(), json.loads(line)))
        return events
    finally:
        pi.stdin.close()
        await pi.communicate()


if __name__ == "__main__":
    print(json.dumps(figures(sys.argv[1:] or tuple(SCENARIOS)), indent=2))
