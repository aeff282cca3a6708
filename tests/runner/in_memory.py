"""A whole session with no process: a pi that plays RPC mode, and a log that is a list."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import msgspec

from pibus_proto import commands
from pibus_proto.api.runner_api import Command
from pibus_proto.api.site_api import SessionRef
from pibus_proto.log.fold import FoldedLog
from pibus_proto.wire import encode, now_ms
from pibus_runner.commands.call import Call
from pibus_runner.commands.reloads import Reloads
from pibus_runner.commands.restores import Restores
from pibus_runner.commands.table import make_table
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.warnings import Warnings
from pibus_runner.pool.locks import Lock
from pibus_runner.pool.ownership import Ownership
from pibus_runner.pool.unfinished import Unfinished
from pibus_runner.session.life_cycle import Hold
from pibus_runner.session.log_writer import LogWriter
from pibus_runner.session.session import Session
from pibus_runtime.bus.streams import Conflict
from tests.support.screen import Screen


class MemoryStream:
    """What the log's writer needs of JetStream. `faults` are raised before or after storing."""

    bus = SimpleNamespace(is_clustered=False)

    def __init__(self):
        self.messages = []
        self.faults = []
        self._sequences = itertools.count(1)

    async def append(self, subject, data, headers, after=None):
        await asyncio.sleep(0)
        when, error = self.faults.pop(0) if self.faults else (None, None)
        if when == "before":
            raise error
        last = await self.last(subject)
        if after is not None and after != (last.seq if last else 0):
            raise Conflict
        sequence = next(self._sequences)
        self.messages.append(
            SimpleNamespace(subject=subject, data=data, headers=headers, seq=sequence)
        )
        if when == "after":
            raise error
        return sequence

    async def last(self, subject):
        return next((m for m in reversed(self.messages) if m.subject == subject), None)

    async def read(self, subject, first, last, most=None):
        return [m for m in self.messages if m.subject == subject and first <= m.seq <= last]

    @property
    def records(self):
        stored = [message.data for message in self.messages if ".log." in message.subject]
        return [json.loads(line) for data in stored for line in data.split(b"\n")]


class MemoryPi:
    """Answers commands as pi does. The test says when an answer or a shell command ends."""

    pid, host, pipes, is_new = 0, "pibus", "", True

    def __init__(self, file):
        self.connection = Connection(self)
        self.warnings = Warnings()
        self.tag = f"in-memory-{id(self)}"
        self.code = None
        self.file = file
        self.running = self.compacting = False
        self.queue = {"steering": [], "followUp": []}
        self.calls = []
        self.shell = None
        self.entries = []
        if file.exists():
            self.entries = [json.loads(line) for line in file.read_text().splitlines()]

    def pause(self, paused):
        pass

    def write(self, data):
        asyncio.get_running_loop().call_soon(self._command, json.loads(data))

    async def stop(self):
        self.exit(0)

    def exit(self, code):
        self.code = code
        self.connection.close(f"pi exited with code {code}.")

    def emit(self, kind, **fields):
        self._output({"type": kind, **fields})

    def report(self, event, data):
        status = {
            "statusKey": "pibus-bridge",
            "statusText": json.dumps({"event": event, "data": data}),
        }
        self.emit("extension_ui_request", id="r", method="setStatus", **status)

    def say(self, text):
        self.emit("message_start", message={"role": "assistant", "content": []})
        delta = {"type": "text_delta", "contentIndex": 0, "delta": text}
        self.emit("message_update", assistantMessageEvent=delta)

    def finish(self, text="Done"):
        """End the answer, and go on with the queue or settle."""
        self._message("assistant", text, stopReason="stop")
        if lane := self.queue["steering"] or self.queue["followUp"]:
            text = lane.pop(0)
            self.emit("queue_update", **self.queue)
            self._message("user", text)
        else:
            self.running = False
            self.emit("agent_settled")

    def end_shell(self):
        self._save({"role": "bashExecution", "command": self.shell["command"]})
        self._respond(self.shell, {"output": "", "exitCode": 0})

    def _output(self, record):
        if self.code is None:
            self.connection.receive(encode(record) + b"\n")

    def _respond(self, command, data=None, error=None):
        outcome = {"error": error} if error else {"data": data or {}}
        head = {"id": command["id"], "type": "response", "command": command["type"]}
        self._output(head | {"success": not error} | outcome)

    def _message(self, role, text, **more):
        message = {"role": role, "content": text, "timestamp": now_ms() + len(self.entries), **more}
        self.emit("message_end", message=message)
        self._save(message)

    def _save(self, message):
        parent = self.entries[-1]["id"] if self.entries else None
        entry = {"type": "message", "id": f"e{len(self.entries)}", "parentId": parent}
        self.entries.append(entry | {"message": message})
        with self.file.open("ab") as file:
            file.write(encode(self.entries[-1]) + b"\n")

    def _command(self, command):
        match command["type"]:
            case "prompt" if command["message"].startswith("/pibus-bridge "):
                self.calls.append(call := json.loads(command["message"].partition(" ")[2]))
                leaf = self.entries[-1]["id"] if self.entries else ""
                place = {"file": str(self.file), "cwd": "/", "leaf": leaf}
                self.report("reply", {"id": call["id"], "result": place})
                self._respond(command)
            case "prompt" | "steer" | "follow_up":
                self._prompt(command)
            case "get_entries":
                ids = [entry["id"] for entry in self.entries]
                start = ids.index(command["since"]) + 1 if "since" in command else 0
                self._respond(command, {"entries": self.entries[start:]})
            case "get_state":
                self._respond(
                    command, {"isStreaming": self.running, "isCompacting": self.compacting}
                )
            case "clear_queue":
                cleared, self.queue = self.queue, {"steering": [], "followUp": []}
                self.emit("queue_update", **self.queue)
                self._respond(command, cleared)
            case "bash":
                self.shell = command
            case "extension_ui_response":
                pass
            case _:
                self._respond(command)

    def _prompt(self, command):
        how = command.get("streamingBehavior", command["type"])
        if self.compacting:
            self._respond(command, error="Cannot submit a prompt while compaction is in progress.")
        elif self.running and how == "prompt":
            self._respond(command, error="Agent is already processing.")
        elif self.running or command["type"] != "prompt":
            self.queue["steering" if how == "steer" else "followUp"].append(command["message"])
            self.emit("queue_update", **self.queue)
            self._respond(command, {"disposition": "queued"})
        else:
            self.running = True
            self._respond(command, {"disposition": "started"})
            self.emit("agent_start")
            self._message("user", command["message"])


class Bench:
    """A session, its `PiSupply`, and a client of it."""

    def __init__(self, folder, stream=None, folded=None, sequence=0):
        self.file = folder / "session.jsonl"
        self.stream = stream or MemoryStream()
        self.pis = []
        self.changes = []
        self.may_start = asyncio.Event()
        self.may_start.set()
        ref = SessionRef("site", "key", str(self.file), str(folder))
        writer = LogWriter(self, "key", folded or FoldedLog(), sequence)
        self.session = Session(
            Ownership(ref, Lock.take(folder, "lock"), writer, Unfinished(folder / "unfinished")),
            self,
        )
        self.session.on_change.append(self.changes.append)
        self._ids = itertools.count()
        self._row_for = make_table(
            _Unused(), _Unused(), Restores(None, None, {}), Reloads(None, {})
        )

    @property
    def pi(self):
        return self.pis[-1]

    @property
    def screen(self):
        screen = Screen()
        for record in self.stream.records:
            screen.apply(record)
        return screen

    adopt = None

    async def admit(self, session):
        pass

    async def obtain(self, ref, *_):
        await self.may_start.wait()
        self.pis.append(MemoryPi(self.file))
        return self.pi

    async def ask(self, kind, **fields):
        body = encode({"type": kind, **fields})
        command = Command(self.session.ref, f"c{next(self._ids)}", msgspec.Raw(body))
        call = Call(command, body, commands.parse(body, commands.Envelope))
        with self.session.life.holding(Hold.REQUEST):
            outcome = await self._row_for(kind).handle(call, self.session)
            await self.session.writer.stored()
        return json.loads(bytes(outcome.response))


class _Unused:
    def __getattr__(self, name):
        return None


@asynccontextmanager
async def running(bench):
    bench.session.tasks.spawn(bench.session.writer.run())
    try:
        await bench.session.recover()
        yield bench
    finally:
        await bench.session.tasks.close()
        bench.session.ownership.lock.release(ended_well=True)
