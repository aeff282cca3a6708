"""A client of one of pibus's terminals."""

import asyncio
import json
from contextlib import suppress

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.support.waiting import until


def open_terminal(pibus, cwd, **size):
    return pibus.http.post("/api/terminals", json={"cwd": str(cwd), **size}).json()["id"]


def terminals_in(pibus, cwd):
    return pibus.http.get("/api/terminals", params={"cwd": str(cwd)}).json()["terminals"]


class Shell:
    """`async with Shell(pibus, id)`. A `paced` one reads on only when it says what it has shown."""

    def __init__(self, pibus, terminal, headers=None, paced=False):
        self.output, self.controls = bytearray(), []
        self._url = f"{pibus.ws_url}/terminal?id={terminal}{'&pace=shown' * paced}"
        self._headers = pibus.headers if headers is None else headers

    async def __aenter__(self):
        self.socket = await connect(self._url, additional_headers=self._headers, proxy=None)
        self.closed = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_):
        await self.socket.close()
        await self.closed

    async def type(self, keys):
        await self.socket.send(keys.encode())

    async def tell(self, **control):
        await self.socket.send(json.dumps(control))

    async def shows(self, text):
        try:
            await until(lambda: text.encode() in self.output)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {bytes(self.output[-2000:])}") from None

    async def run(self, command, printed):
        await self.type(f"{command}\r")
        await self.shows(printed)

    async def _read(self):
        with suppress(ConnectionClosed):
            async for frame in self.socket:
                if isinstance(frame, bytes):
                    self.output += frame
                else:
                    self.controls.append(json.loads(frame))
