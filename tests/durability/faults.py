"""A seeded run of kills, freezes and dropped links under streaming sessions.

    python -m tests.durability.faults --faults 500 --seed 1

Every word that the scripted model says is unique, so what the tabs saw and what the files hold can
be checked against it word by word.
"""

import argparse
import asyncio
import itertools
import os
import random
import signal
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
import psutil
from websockets.exceptions import WebSocketException

from tests.support.instance import Instance
from tests.support.model import Model, Turn
from tests.support.tab import Tab
from tests.support.waiting import until

SESSIONS, TABS = 3, 2
ENV = {"PIBUS_LEASE_MS": 1000, "PIBUS_SPARE_AGENTS": 0}
FAULTS = [
    *(("kill", name) for name in ("gateway", "indexer", "compactor", "nats", "runner", "pi")),
    *(("freeze", name) for name in ("gateway", "indexer", "nats", "runner")),
    *[("drop", "link")] * 3,
]
_LINK_ERRORS = (OSError, WebSocketException, httpx.HTTPError)
_PATIENCE_SECONDS = 90


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    prompts: int = 0
    words: int = 0
    lost: list = field(default_factory=list)
    doubled: list = field(default_factory=list)
    reordered: list = field(default_factory=list)

    def __str__(self):
        return (
            f"{self.faults.total()} faults, {self.prompts} prompts, {self.words} words: "
            f"{len(self.lost)} lost, {len(self.doubled)} doubled, {len(self.reordered)} reordered"
        )

    def compare(self, got, sent):
        """`got` has to be all of `sent`, once and in order."""
        counts = Counter(got)
        self.lost += [item for item in sent if item not in counts]
        self.doubled += [item for item, count in counts.items() if count > 1]
        if list(counts) != [item for item in sent if item in counts]:
            self.reordered.append(got)


def beginning_of(answer_words):
    """What the model sent, up to the latest of these words of one answer."""
    prefix = answer_words[0].partition("w")[0]
    last = max(int(word.partition("w")[2]) for word in answer_words)
    return [f"{prefix}w{n}" for n in range(last + 1)]


class Watcher(Tab):
    """A tab that reconnects, and checks the partial answer whenever it changes."""

    def __init__(self, pibus, file, report):
        super().__init__(pibus, file=file)
        self.seen = set()
        self._report = report

    async def stay_connected(self):
        while True:
            await until(lambda: self.closed, timeout=10**6)
            with suppress(*_LINK_ERRORS):
                await self.connect()
            await asyncio.sleep(0.05)

    async def insist(self, kind, **fields):
        """Send a command with an idempotency key until there is an answer."""
        while True:
            await until(lambda: not self.closed, _PATIENCE_SECONDS)
            socket = self.socket
            with suppress(*_LINK_ERRORS):
                id_ = await self.send(kind, **fields)

                def answer(id_=id_):
                    return next((r for r in self.records[-500:] if r.get("id") == id_), None)

                def ended(socket=socket, answer=answer):
                    return answer() or self.socket is not socket

                await until(ended, _PATIENCE_SECONDS)
                if (response := answer()) and response.get("code") != "unavailable":
                    return response
            await asyncio.sleep(0)  # a closed socket refuses at once, before its reader has run

    async def _receive(self, record):
        await super()._receive(record)
        if record["type"] == "message_update" and (words := self.screen.partial_text.split()):
            self._report.compare(words, beginning_of(words))
            self.seen.update(words)


async def converse(tab, name, stop):
    """Prompt as a person would: go on after an interruption, and resend what is handed back."""
    keys = (f"{name}-{n}" for n in itertools.count())
    prompts = []

    async def say(text):
        """A prompt whose pi is killed while it starts is refused, and stays with its sender."""
        fields = {"message": text, "streamingBehavior": "followUp"}
        while True:
            got = await tab.insist("prompt", **fields, idempotencyKey=next(keys))
            if got["success"]:
                return
            assert "pi was killed" in got["error"], got

    while not stop.is_set():
        prompts.append(text := f"{name}-prompt-{len(prompts)}")
        await say(text)
        while True:

            def at_rest(text=text):
                screen = tab.screen
                back = [item for item in screen.inbox if item["state"] in ("returned", "uncertain")]
                arrived = back or text in screen.texts("user")
                return arrived and not screen.running and len(back) == len(screen.inbox)

            await until(at_rest, _PATIENCE_SECONDS)
            if returned := tab.screen.inbox:
                ids = [item["messageId"] for item in returned]
                await tab.insist("remove_messages", messageIds=ids, idempotencyKey=next(keys))
                if text not in tab.screen.texts("user"):
                    await say(text)
            elif tab.screen.interruption:
                await tab.insist("resume", idempotencyKey=next(keys))
            else:
                break
    return prompts


async def inflict(pibus, tabs, fault, chance):
    kind, victim = fault
    if kind == "drop":
        await chance.choice(tabs).drop()
    elif victim == "pi":
        if processes := psutil.Process(pibus.pid("runner")).children():
            with suppress(psutil.NoSuchProcess):
                chance.choice(processes).kill()
    elif kind == "kill":
        await asyncio.to_thread(pibus.kill, victim)
    else:
        pid = pibus.kill(victim, signal.SIGSTOP)
        await asyncio.sleep(chance.uniform(0.2, 1.6))  # often past the lease
        os.kill(pid, signal.SIGCONT)
    await asyncio.to_thread(pibus.wait_ready)


def check(report, model, tabs, prompts, reloaded):
    entries = reloaded.screen.entries
    for tab in tabs:
        report.compare([e["id"] for e in tab.screen.entries], [e["id"] for e in entries])
    report.compare([text for text in reloaded.screen.texts("user") if "-prompt-" in text], prompts)

    sent = {r.sent_words[0].strip(): r.sent.split() for r in model.requests if r.sent_words}
    kept = []
    for message, text in zip(
        reloaded.screen.messages("assistant"), reloaded.screen.texts("assistant"), strict=True
    ):
        if words := text.split():
            whole = message["stopReason"] in ("stop", "toolUse")
            report.compare(words, sent[words[0]] if whole else beginning_of(words))
            kept += words
    for entry in entries:
        if entry.get("customType") == "pibus-interrupted" and entry["display"]:
            kept += entry["details"]["text"].split()
    report.lost += set().union(*(tab.seen for tab in tabs)) - set(kept)
    report.doubled += [word for word, count in Counter(kept).items() if count > 1]
    report.prompts += len(prompts)
    report.words += len(kept)


async def run(pibus, model, faults, seed, progress=lambda report: None):
    chance, answers, report = random.Random(seed), itertools.count(), Report()

    def answer(_):
        n = next(answers)
        tools = [("bash", {"command": "sleep 0.2"})] if n % 3 == 0 else []
        return Turn(words=60, rate=50, prefix=f"a{n}w", tools=tools)

    model.unscripted = answer
    sessions = []
    for _ in range(SESSIONS):
        first = await Tab(pibus, cwd=pibus.project).connect()
        await first.drop()
        sessions.append([Watcher(pibus, first.file, report) for _ in range(TABS)])
    tabs = [tab for session in sessions for tab in session]
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        links = [tasks.create_task(tab.stay_connected()) for tab in tabs]
        talks = [tasks.create_task(converse(s[0], f"s{n}", stop)) for n, s in enumerate(sessions)]
        deck = []
        for _ in range(faults):
            witness = chance.choice(tabs)
            goal = len(witness.seen) + chance.randint(1, 30)
            await until(lambda w=witness, goal=goal: len(w.seen) >= goal, _PATIENCE_SECONDS)
            deck = deck or chance.sample(FAULTS, len(FAULTS))
            await inflict(pibus, tabs, fault := deck.pop(), chance)
            report.faults[fault] += 1
            progress(report)
        stop.set()
        for session, talk in zip(sessions, talks, strict=True):
            prompts = await talk
            reloaded = await Tab(pibus, file=session[0].file).connect()
            await until(lambda s=session, r=reloaded: all(tab.screen == r.screen for tab in s))
            check(report, model, session, prompts, reloaded)
            await reloaded.drop()
        for link in links:
            link.cancel()
    for tab in tabs:
        await tab.drop()
    return report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    def progress(report):
        if report.faults.total() % 25 == 0:
            print(f"{report.faults.total()} of {options.faults} faults", flush=True)

    with (
        tempfile.TemporaryDirectory() as folder,
        Model(context_window=10**7) as model,
        Instance(folder, model, env=ENV) as pibus,
    ):
        try:
            report = asyncio.run(run(pibus, model, options.faults, options.seed, progress))
        except Exception:
            print(pibus.log[-10_000:], file=sys.stderr)
            raise
    print(report)
    if problems := report.lost + report.doubled + report.reordered:
        sys.exit(f"The first of them: {problems[:20]}")


if __name__ == "__main__":
    main()
