"""The law of the fold, on events recorded from real pi.

State at any cut + the replay from its cursor = the state of a tab that never left = the state of a
tab opened afterwards. It is checked for a client in Python and for the page's reducer. With
STORE_RECORDING=1, the run also renews the recording that `make test-fast` uses.
"""

import asyncio
import gzip
import json
import os
import random
import re
import signal
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import msgspec
import nats
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pibus_proto import subjects
from pibus_proto.log.cursor import Cursor
from pibus_proto.log.fold import FoldedLog, Snapshot
from pibus_proto.log.replay import replay
from pibus_proto.log.saved import Saved
from pibus_proto.wire import encode
from pibus_runner.session import cut_off
from tests.support.extension import install_extension
from tests.support.model import PLAIN_MODEL, PROVIDER, Gate, Turn
from tests.support.programs import PROGRAMS
from tests.support.screen import Screen
from tests.support.tab import Tab
from tests.support.waiting import until

RECORDING = Path(__file__).with_name("recording.json.gz")
SAME_STATES = Path(__file__).parents[2] / "services/gateway/web/scripts/same_states.ts"


@dataclass
class Way:
    """To a state: some entries as history, or some records live, and then a replay."""

    history: int
    live: int
    replayed: list


class Recording:
    def __init__(self, log, entries):
        self.log, self.entries = log, entries
        self._saved = [Saved.parse(encode(entry)) for entry in entries]
        self._count = {"": 0} | {entry["id"]: n + 1 for n, entry in enumerate(entries)}
        self.present = cache(self._present)

    def _present(self, length):
        """Through a snapshot half-way, as a reader of the store has it."""
        present = FoldedLog()
        for n, record in enumerate(self.log[:length]):
            if n == length // 2:
                present = FoldedLog.restore(
                    msgspec.json.decode(encode(present.snapshot()), type=Snapshot)
                )
            present.apply(encode(record))
        return present

    def catch_up(self, cursor, now):
        present = self.present(now)
        assert present.continues(cursor)
        entries = self._saved[self._count[cursor.leaf] : self._count[present.leaf]]
        return [json.loads(record) for record in replay(present, cursor, entries)[0]]

    def returning(self, cut, now):
        cursor = Cursor.parse(self.log[cut - 1]["cursor"]) if cut else Cursor()
        return Way(0, cut, self.catch_up(cursor, now))

    def opening(self, cut, now):
        leaf = self.present(cut).leaf
        return Way(self._count[leaf], 0, self.catch_up(Cursor(leaf=leaf), now))

    def interrupted(self, way, kept, now):
        """The link drops during the replay, and the tab asks again later."""
        got = way.replayed[: kept % len(way.replayed) + 1]
        rest = self.catch_up(Cursor.parse(got[-1]["cursor"]), now)
        return Way(way.history, way.live, got + rest)

    def screen(self, way):
        screen = Screen(self.entries[: way.history])
        for record in self.log[: way.live] + way.replayed:
            screen.apply(record)
        return screen

    def pairs(self):
        """Every cut and every present at least once, and each with a replay cut short."""
        chance, end = random.Random(3), len(self.log)
        for point in range(end + 1):
            for cut, now in (
                (point, chance.randint(point, end)),
                (chance.randint(0, point), point),
            ):
                for way in (self.returning(cut, now), self.opening(cut, now)):
                    yield Way(0, now, []), way
                    if way.replayed:
                        later = chance.randint(now, end)
                        yield Way(0, later, []), self.interrupted(way, chance.randrange(99), later)


async def eventful_session(pibus, model):
    tab = await Tab(pibus, cwd=install_extension(pibus, pibus.new_project())).connect()
    log = []

    async def record(message):
        log.extend(map(json.loads, message.data.split(b"\n")))

    async def crash():
        agents = pibus.http.get("/api/agents").json()["agents"]
        os.kill(next(agent["pid"] for agent in agents if agent["file"] == tab.file), signal.SIGKILL)
        await tab.until(lambda: tab.screen.interruption)

    bus = await nats.connect(pibus.nats_url)
    await bus.subscribe(subjects.events(tab.records[0]["key"]), cb=record)
    await bus.flush()
    tools = [("bash", {"command": f"for n in 1 2; do echo {x}$n; sleep 0.15; done"}) for x in "ab"]
    tools.append(
        (
            "bash",
            {"command": "seq 1000000000 1000001900; sleep 0.15; " + "echo x; sleep 0.15; " * 4},
        )
    )
    gate = Gate(at=3)
    turns = Turn(status=503), Turn(think="Let me see 🙂", words=6, gate=gate, tools=tools)
    await tab.data("prompt", message=model.script(*turns, Turn(words=4)))
    await tab.until(lambda: tab.screen.partial_text)
    await tab.data("prompt", message="/show working")
    await tab.data("steer", message="steered")
    await tab.data("follow_up", message="followed")
    await tab.data("bash", command="echo from the user")
    await tab.data("set_session_name", name="Recorded")
    asked = await tab.send("prompt", message="/ask")
    (dialog,) = await tab.until(lambda: tab.screen.dialogs)
    gate.release()
    await tab.until(lambda: not tab.screen.running)
    await tab.send("extension_ui_response", id=dialog, value="red")
    await tab.response(asked)
    await tab.data("prompt", message="/note noted")
    await tab.data("prompt", message="/show")

    await tab.data("prompt", message=model.script(Turn(words=9, gate=Gate(at=4))))
    await tab.until(lambda: tab.screen.partial_text.endswith("w3 "))
    await tab.data("follow_up", message="handed back")
    await crash()
    await tab.data("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    await tab.data("resume")
    await tab.until(lambda: not tab.screen.inbox and not tab.screen.running)
    await tab.data("prompt", message=model.script(Turn(words=9, gate=Gate(at=2))))
    await tab.until(lambda: tab.screen.partial_text)
    await tab.data("stop")

    await tab.data("prompt", message=model.script(Turn(think="Only this", gate=Gate(at=1))))
    await tab.until(lambda: tab.screen.partial)
    await crash()
    await tab.data("set_session_name", name="Given up")
    await tab.until(lambda: tab.screen.entries[-1]["type"] == "session_info")
    await tab.data("navigate_tree", entryId=tab.screen.entries[-1]["id"])
    await tab.until(lambda: not tab.screen.interruption)
    await tab.drop()
    seen = Cursor.parse(tab.cursor).position
    await until(lambda: len(log) >= seen)
    await bus.close()
    return Recording(log[:seen], tab.screen.entries)


@pytest.fixture(scope="module")
def stored_recording():
    stored = json.loads(gzip.decompress(RECORDING.read_bytes()))
    return Recording(stored["log"], stored["entries"])


@pytest.fixture(scope="module")
def recording(shared_pibus, shared_model):
    recording = asyncio.run(eventful_session(shared_pibus, shared_model))
    for entry in recording.entries:  # pi's system prompt, which no rule looks at
        if entry.get("message", {}).get("role") == "system":
            entry["message"] = {"role": "system", "content": ""}
    for record in recording.log:
        if record["type"] == "agent_end":
            record["messages"] = []
        elif isinstance(message := record.get("message"), dict) and message["role"] == "system":
            record["message"] = {"role": "system", "content": ""}
    recording = Recording(recording.log, recording.entries)
    if os.environ.get("STORE_RECORDING"):
        text = json.dumps({"log": recording.log, "entries": recording.entries})
        text = re.sub(
            r'(?<![\w/])/(tmp|root|home|work|Users|var|private)/[^"\\ ]*', "/somewhere", text
        )
        RECORDING.write_bytes(gzip.compress(text.encode(), mtime=0))
    positions = [Cursor.parse(record["cursor"]).position for record in recording.log]
    assert positions == list(range(1, len(positions) + 1))
    return recording


def test_the_law_holds_at_every_cut(recording):
    for stayed, other in recording.pairs():
        assert recording.screen(other) == recording.screen(stayed)


def test_the_law_holds_at_every_cut_of_the_stored_recording(stored_recording):
    assert any(record["type"] == "tool_output" for record in stored_recording.log)
    test_the_law_holds_at_every_cut(stored_recording)


def test_the_law_holds_for_the_pages_reducer(recording):
    pairs = [[asdict(stayed), asdict(other)] for stayed, other in recording.pairs()]
    lines = [{"log": recording.log, "entries": recording.entries}, *pairs]
    done = subprocess.run(
        [PROGRAMS.node(), SAME_STATES], input=b"\n".join(map(encode, lines)), capture_output=True
    )
    assert done.stdout.decode() == f"{len(pairs)} equal", done.stderr.decode()[-3000:]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 99)), min_size=2, max_size=8))
def test_the_law_holds_over_any_series_of_drops(stored_recording, drops):
    recording = stored_recording
    moments = sorted(moment % (len(recording.log) + 1) for moment, _ in drops)
    way = recording.returning(moments[0], moments[1])
    for now, (_, kept) in zip(moments[1:], drops, strict=False):
        if way.replayed:
            way = recording.interrupted(way, kept, now)
        else:
            way = recording.returning(way.live, now)
    assert recording.screen(way) == recording.screen(Way(0, moments[-1], []))


def deltas(*texts):
    present = FoldedLog()
    for position, text in enumerate(texts, 1):
        event = {"type": "text_delta", "contentIndex": 0, "delta": text}
        record = {"type": "message_update", "assistantMessageEvent": event}
        line = json.dumps(record | {"cursor": f"e.{position}."}, separators=(",", ":"))
        present.apply(line.encode())
    return present


def test_any_number_of_missed_deltas_is_one_record():
    present = deltas(*(f"w{n} " for n in range(10_000)))
    (record,), _ = replay(present, Cursor("e", 9_998), [])
    assert json.loads(record)["assistantMessageEvent"]["delta"] == "w9998 w9999 "
    assert len(replay(present, Cursor(), [])[0]) == 1


def test_an_emoji_split_between_two_deltas_is_whole_again():
    present = deltas("a\ud83d", "\ude42b")
    (record,), _ = replay(present, Cursor(), [])
    assert (
        json.loads(record)["assistantMessageEvent"]["delta"]
        == cut_off.answer(present, "text")
        == "a🙂b"
    )
