"""A seeded run of kills, freezes, full disks, power cuts and dropped links under live sessions.

    python -m tests.durability.faults --faults 500 --seed 1

Every word that the scripted model says is unique, so what the tabs saw, what the files hold and
what the model is sent can be checked against it word by word. One session is in a terminal whenever
that is open. In all a tool is chatty, and an extension writes to pi's output.
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
from websockets.exceptions import WebSocketException

from tests.durability.fault_kinds import FAULTS, MAY_INTERRUPT, Scene, inflict
from tests.support.extension import install_extension
from tests.support.instance import Instance
from tests.support.model import Model, Turn, text_of
from tests.support.tab import Tab
from tests.support.waiting import until

SESSIONS, TABS = 3, 2
ENV = {"PIBUS_LEASE_MS": 1000, "PIBUS_SPARE_AGENTS": 0}
_LINK_ERRORS = (OSError, WebSocketException, httpx.HTTPError)
_PATIENCE_SECONDS = 90
_OWN_MOUNTS = ("env", "unshare", "--mount", "--map-current-user", "--keep-caps")
_WORD = re.compile(r"\ba\d+w\d+\b")
_WHILE_STARTING = re.compile("pi was killed|pi has ended|is full|space left|too large|ENOSPC")
_NOISY = """
import { execSync } from "node:child_process";
export default function (pi) {
  process.on("SIGXFSZ", () => {});
  const noise = () => void execSync("printf '\\\\a{\\"x'", { stdio: "inherit" });
  for (const event of ["session_start", "agent_settled"]) pi.on(event, noise);
  pi.registerTool({
    ...{ name: "chatty", label: "Chatty", description: "Prints", parameters: { type: "object" } },
    async execute(_id, _input, _signal, update) {
      let text = "an early line\\n".repeat(3000);
      for (let n = 0; n < 6; n++) {
        update({ content: [{ type: "text", text: (text += `line ${n}\\n`) }] });
        await new Promise((resolve) => setTimeout(resolve, 30));
      }
      return { content: [{ type: "text", text: "printed" }] };
    },
  });
}
"""


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    prompts: int = 0
    words: int = 0
    lost: list = field(default_factory=list)
    doubled: list = field(default_factory=list)
    reordered: list = field(default_factory=list)
    interrupted: list = field(default_factory=list)
    """By a fault that runs have to outlive."""
    requests: int = 0
    trace: dict = field(default_factory=dict)
    """The faults with their times, and what each session's first tab received."""

    def __str__(self):
        return (
            f"{self.faults.total()} faults, {self.prompts} prompts, {self.words} words, "
            f"{self.requests} requests to the model: "
            f"{len(self.lost)} lost, {len(self.doubled)} doubled, {len(self.reordered)} reordered, "
            f"{len(self.interrupted)} interrupted needlessly"
        )

    @property
    def problems(self):
        kinds = ("lost", "doubled", "reordered", "interrupted")
        return {kind: found[:10] for kind in kinds if (found := getattr(self, kind))}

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
            assert _WHILE_STARTING.search(got["error"]), got
            await asyncio.sleep(0.1)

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
    check_requests(report, model, prompts, set(kept))


def check_requests(report, model, prompts, kept):
    """Each request has every earlier word and prompt of its session, once and in order."""

    def number(word):
        return tuple(map(int, word[1:].split("w")))

    in_order = sorted(kept, key=number)
    for request in model.requests:
        if prompts[0] in request.user_texts and request.sent_words:
            answer = number(request.sent_words[0].strip())[0]
            told = _WORD.findall(" ".join(map(text_of, request.messages)))
            report.compare(told, [word for word in in_order if number(word)[0] < answer])
            asked = [text for text in request.user_texts if "-prompt-" in text]
            report.compare(asked, prompts[: len(set(asked))])
            report.requests += 1


async def run(pibus, model, faults, seed, report, words=60):
    chance, answers = random.Random(seed), itertools.count()

    def answer(_):
        n = next(answers)
        tools = {0: [("bash", {"command": "sleep 0.2"})], 3: [("chatty", {})]}.get(n % 6, [])
        return Turn(words=words, rate=50, prefix=f"a{n}w", tools=tools)

    model.unscripted = answer
    install_extension(pibus, pibus.project, source=_NOISY)
    pibus.http.post("/api/link").raise_for_status()
    sessions = []
    for _ in range(SESSIONS):
        first = await Tab(pibus, cwd=pibus.project).connect()
        await first.drop()
        sessions.append([Watcher(pibus, first.file, report) for _ in range(TABS)])
    tabs = [tab for session in sessions for tab in session]
    stop = asyncio.Event()
    scene, inflicted = Scene(pibus, tabs, chance), []
    report.trace = {"faults": inflicted, "records": [s[0].records for s in sessions]}
    async with scene, asyncio.TaskGroup() as tasks:
        links = [tasks.create_task(tab.stay_connected()) for tab in tabs]
        talks = [tasks.create_task(converse(s[0], f"s{n}", stop)) for n, s in enumerate(sessions)]
        deck = []
        for _ in range(faults):
            witness = chance.choice(tabs)
            goal = len(witness.seen) + chance.randint(1, 30)
            await until(lambda w=witness, goal=goal: len(w.seen) >= goal, _PATIENCE_SECONDS)
            deck = deck or chance.sample(FAULTS, len(FAULTS))
            inflicted.append((time.time() * 1000, fault := deck.pop()))
            await inflict(scene, fault)
            report.faults[fault] += 1
            if len(inflicted) % 25 == 0:
                print(f"{len(inflicted)} of {faults} faults", flush=True)
        stop.set()
        for session, talk in zip(sessions, talks, strict=True):
            prompts = await talk
            reloaded = await Tab(pibus, file=session[0].file).connect()
            await until(lambda s=session, r=reloaded: all(tab.screen == r.screen for tab in s))
            check(report, model, session, prompts, reloaded)
            await reloaded.drop()
            for end in session[0].of_type("pi_exit"):
                cause = [fault for at, fault in inflicted if at <= end["at"]][-1:]
                if end["interrupted"] and not set(cause) & MAY_INTERRUPT:
                    report.interrupted.append((cause, end))
        for link in links:
            link.cancel()
    for tab in tabs:
        await tab.drop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--words", type=int, default=60, help="Of an answer. Fewer: more prompts.")
    parser.add_argument("--disk", help="An empty folder to mount a small disk on")
    options = parser.parse_args()
    if options.disk:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=2g", "faults", options.disk], check=True
        )
    elif subprocess.run([*_OWN_MOUNTS, "true"], stderr=subprocess.DEVNULL).returncode == 0:
        with tempfile.TemporaryDirectory() as disk:
            command = [*_OWN_MOUNTS, sys.executable, *sys.orig_argv[1:], "--disk", disk]
            sys.exit(subprocess.run(command).returncode)

    report = Report()
    with (
        tempfile.TemporaryDirectory() as folder,
        Model(context_window=10**7) as model,
        Instance(options.disk or folder, model, env=ENV) as pibus,
    ):
        try:
            asyncio.run(run(pibus, model, options.faults, options.seed, report, options.words))
            print(report)
            assert not report.problems, f"The first of them: {report.problems}"
        except Exception:
            with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as trace:
                json.dump(report.trace | {"log": pibus.log}, trace)
            print(f"What happened is in {trace.name}", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
