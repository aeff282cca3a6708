"""Sessions in which every message has a unique mark, and a summarizer that keeps every mark.

So a request that lacks an earlier mark has lost that message. The limits are small: a turn is
1,000 tokens, summaries start at 10,000 and keep 2,000, and pi compacts above 24,000.
"""

import itertools
import json
import re
from pathlib import Path

from tests.support.model import Gate, Turn, text_of
from tests.support.waiting import until

SUMMARY = "## Goal\nSummarized:"
_MARK = re.compile(r"mark\d+x")


def marks_in(messages):
    return set(_MARK.findall(json.dumps(messages)))


def configure(instance, project, pi=None, trusted=True, **config):
    folder = project / ".pi"
    folder.mkdir(exist_ok=True)
    limits = {"reserveTokens": 176_000, "keepRecentTokens": 2000} | (pi or {})
    (folder / "settings.json").write_text(json.dumps({"compaction": limits}))
    (folder / "pi-press.json").write_text(json.dumps({"softThresholdPercent": 5} | config))
    path = instance.agent / "trust.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(known | {str(project): trusted}))


class Marked:
    def __init__(self, model, project):
        self.model, self.project = model, project
        self.tab = None
        self.next_summaries = []
        """Fields of `Turn` for the next summaries."""
        self._numbers = itertools.count()
        model.summary = self._summary

    def mark(self):
        return f"mark{next(self._numbers)}x"

    def _summary(self, request):
        text = " ".join([SUMMARY, *sorted(marks_in(request.messages))])
        return Turn(**{"say": text} | (self.next_summaries.pop(0) if self.next_summaries else {}))

    def hold_summary(self):
        gate = Gate()
        self.next_summaries.append({"gate": gate})
        return gate

    def steps(self, count, tokens=1000, **fields):
        """Turns that each read a marked file."""
        turns = []
        for _ in range(count):
            path = self.project / f"file{next(self._numbers)}.txt"
            path.write_text(self.mark())
            read = {"tools": [("read", {"path": path.name})]}
            turns.append(Turn(say=f"{self.mark()} {'.' * 4 * tokens}", **read | fields))
        return turns

    def prompt(self, *turns):
        return self.model.script(*turns, Turn(say=self.mark()), text=self.mark())

    async def run(self, *turns):
        await self.tab.run(self.prompt(*turns))

    async def make_ready(self):
        """End a run, and only then let its summary finish."""
        gate = self.hold_summary()
        await self.run(*self.steps(11))
        await until(gate.reached)
        gate.release()
        await self.reaches("ready")

    @property
    def status(self):
        updates = [r for r in self.tab.of_type("state_update") if r["name"] == "compaction"]
        return updates[-1]["value"] if updates else {}

    async def reaches(self, *phases):
        await self.tab.until(lambda: self.status.get("phase") in phases)

    def entries(self, kind=None):
        lines = Path(self.tab.file).read_text().split("\n")[1:-1]
        found = map(json.loads, lines)
        return [e for e in found if kind in (None, e.get("customType", e["type"]))]

    @property
    def origins(self):
        return ["pibus" if "pibus" in e["details"] else "pi" for e in self.entries("compaction")]

    @property
    def checkpoints(self):
        return self.entries("pibus-checkpoint")

    @property
    def requests(self):
        return [request for request in self.model.requests if not request.is_summary]

    def last_request_is_summarized(self):
        return any(SUMMARY in text for text in self.requests[-1].user_texts)

    async def command(self, text):
        """The notice that a command gives."""
        before = len(self.tab.of_type("notice"))
        await self.tab.data("prompt", message=text)
        return (await self.tab.until(lambda: self.tab.of_type("notice")[before:]))[0]

    async def events(self):
        notice = await self.command("/pi-press-diagnostics --last 100 --json")
        return json.loads(notice["message"])["events"]

    async def event(self, kind):
        async def found():
            return next((event for event in await self.events() if event["kind"] == kind), None)

        return await until(found)

    def assert_nothing_lost(self):
        """In every request, all that was said before is present or in its one summary."""
        said = set()
        for request in self.requests:
            seen = marks_in(request.messages)
            assert said <= seen
            said = seen | (marks_in(request.sent) if request.usage else set())
            assert sum("<summary>" in text for text in request.user_texts) <= 1
            waiting = []
            for message in request.messages:
                if message["role"] == "tool":
                    assert "No result provided" not in text_of(message)
                    waiting.remove(message["tool_call_id"])
                else:
                    assert not waiting
                    waiting = [call["id"] for call in message.get("tool_calls", ())]
        read = [e for e in self.entries("message") if e["message"]["role"] == "toolResult"]
        assert marks_in(read) <= said

    async def assert_all_paid_once(self):
        async def totals_agree():
            stats = await self.tab.data("get_session_stats")
            billed = sum(r.usage["total_tokens"] for r in self.model.requests if r.usage)
            return stats["tokens"]["total"] == billed

        await until(totals_agree)
