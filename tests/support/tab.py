"""A client of a session's socket that does what docs/protocol.md asks of one.

tab = await open_tab(pibus, cwd=project)      # the `open_tab` fixture closes it
await tab.run(model.script(Turn(say="Hello")))
assert tab.screen.texts("assistant") == ["Hello"]
second = await open_tab(pibus, file=tab.file)
"""

import asyncio
import itertools
import json
from contextlib import suppress
from urllib.parse import urlencode

from httpx import HTTPStatusError
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.support.screen import Screen
from tests.support.waiting import SECONDS, until


class Tab:
    def __init__(self, server, *, cwd=None, file=None, lines=True, history=True, site=None):
        """`server` has `ws_url`, `headers` and `async_http`. Without `history`, no cursor is used
        for the first connection, as by pi-web-chat's page."""
        self.server = server
        self.file = file and str(file)
        self.cursor = None
        self.screen = Screen()
        self.records = []
        self.socket = None
        self._history = history
        self._query = {"cwd": cwd, "site": site, "frames": "lines" if lines else None}
        self._ids = itertools.count(1)
        self._changed = asyncio.Event()
        self._reader = None

    @property
    def closed(self):
        return self._reader is None or self._reader.done()

    @property
    def streamed_text(self):
        """What a client has that only joins deltas."""
        events = [record["assistantMessageEvent"] for record in self.of_type("message_update")]
        return "".join(event["delta"] for event in events if event["type"] == "text_delta")

    def of_type(self, kind):
        return [record for record in self.records if record["type"] == kind]

    async def read_history(self, leaf=None):
        params = {"file": self.file, "leaf": leaf, "site": self._query["site"]}
        async with self.server.async_http() as http:
            response = await http.get("/api/session", params={k: v for k, v in params.items() if v})
        page = response.raise_for_status().json()
        self.screen, self.cursor = Screen(page["entries"]), page["cursor"]

    async def connect(self):
        """Also to reconnect. It returns after the backfill, or when the gateway has refused."""
        await self.drop()
        if self.file and self.cursor is None and self._history:
            await self.read_history()
        query = {**self._query, "session": self.file, "after": self.cursor}
        address = f"{self.server.ws_url}?{urlencode({k: v for k, v in query.items() if v})}"
        self.socket = await connect(
            address, additional_headers=self.server.headers, max_size=None, proxy=None
        )
        before = len(self.of_type("backfill_end"))
        self._reader = asyncio.create_task(self._read())
        await self.until(lambda: self.closed or len(self.of_type("backfill_end")) > before)
        return self

    async def drop(self):
        """Lose the link, with whatever is in flight."""
        if self._reader is not None:
            self._reader.cancel()
            await asyncio.wait([self._reader])
            self.socket.transport.abort()

    async def send(self, kind, **fields):
        id_ = fields.pop("id", None) or f"c{next(self._ids)}"
        await self.socket.send(json.dumps({"type": kind, "id": id_, **fields}))
        return id_

    async def response(self, id_):
        def found():
            return next((r for r in self.of_type("response") if r.get("id") == id_), None)

        return await self.until(found)

    async def ask(self, kind, **fields):
        return await self.response(await self.send(kind, **fields))

    async def data(self, kind, **fields):
        """The data of a command that has to succeed."""
        response = await self.ask(kind, **fields)
        assert response["success"], response
        return response.get("data")

    async def agrees_with(self, other):
        """Not at once: a record that follows a run, such as its changes, reaches one tab first."""
        with suppress(AssertionError):
            await until(lambda: self.screen == other.screen)
        assert self.screen == other.screen

    async def run(self, message, **fields):
        """Send a prompt and wait until its run has settled."""
        start = len(self.records)
        await self.data("prompt", message=message, **fields)
        await self.until(lambda: any(r["type"] == "agent_settled" for r in self.records[start:]))

    async def until(self, condition, timeout=SECONDS):
        """Wait for a condition on what this tab has received."""
        __tracebackhide__ = True
        try:
            async with asyncio.timeout(timeout):
                while not (value := condition()):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            last = "\n".join(str(record)[:300] for record in self.records[-15:])
            raise AssertionError(f"Waited in vain. The last records:\n{last}") from None
        return value

    async def _read(self):
        try:
            with suppress(ConnectionClosed):
                async for frame in self.socket:
                    for line in frame.split("\n"):
                        await self._receive(json.loads(line))
                    self._changed.set()
        finally:
            self._changed.set()

    async def _receive(self, record):
        if record["type"] == "backfill_start":
            moved, self.file = self.file not in (None, record["file"]), record["file"]
            if self._history and (record["reset"] or moved):
                self.screen = Screen()
                if record["leafId"]:
                    try:
                        await self.read_history(record["leafId"])
                    except HTTPStatusError as error:
                        if error.response.status_code != 404:  # deleting a session resets it too
                            raise
        self.screen.apply(record)
        self.cursor = record.get("cursor", self.cursor)
        self.records.append(record)
