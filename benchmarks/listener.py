"""A WebSocket client that only looks for bytes, so that a thousand of them cost little.

Without compression, a server's frames hold their text as it is.
"""

import asyncio
import json
import re
import socket
import time
from urllib.parse import urlencode

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

_SECONDS = 600
_OVERLAP_BYTES = 200
_SELDOM_BYTES = 16_000
_PING = re.compile(rb"\x89(?:\x00|\x04(.{4}))", re.DOTALL)  # pi-web-chat's, or pibus's


class Listener(asyncio.Protocol):
    def __init__(self, keep):
        self.chunks = [] if keep else None
        """Each read, with its `time.monotonic()`."""
        self.bytes = 0
        self._tail = b""
        self._wanted = []

    @classmethod
    async def open(cls, server, keep=False, **query):
        """Wait for the handshake alone. pi-web-chat ignores the parameters that it lacks."""
        address = f"ws://127.0.0.1:{server.port}/ws?{urlencode(query)}"
        request = ClientProtocol(parse_uri(address)).connect()
        request.headers.update(server.headers)
        loop = asyncio.get_running_loop()
        _, self = await loop.create_connection(lambda: cls(keep), "127.0.0.1", server.port)
        accepted = self.expect(b" 101 ")
        self.replayed = self.expect(b'"backfill_end"')
        self.transport.write(request.serialize())
        await asyncio.wait_for(accepted, _SECONDS)
        return self

    @property
    def received(self):
        return b"".join(data for _, data in self.chunks)

    def send(self, kind, **fields):
        text = json.dumps({"type": kind, **fields}).encode()
        self.transport.write(Frame(Opcode.TEXT, text).serialize(mask=True))

    def expect(self, text):
        """A future for the time at which these bytes next arrive."""
        future = asyncio.get_running_loop().create_future()
        self._wanted.append((text, future))
        return future

    async def ask(self, kind, **fields):
        answered = self.expect(b'"command":"%b"' % kind.encode())
        self.send(kind, **fields)
        await asyncio.wait_for(answered, _SECONDS)

    def read_seldom(self):
        """Real tabs run on other machines. This one takes less of the server's cores."""
        link = self.transport.get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _SELDOM_BYTES)

    def close(self):
        self.transport.close()

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, _):
        for text, future in self._wanted:
            if not future.done() and future is not self.replayed:
                future.set_exception(ConnectionError(f"The socket closed before {text}."))

    def data_received(self, data):
        now = time.monotonic()
        self.bytes += len(data)
        if self.chunks is not None:
            self.chunks.append((now, data))
        if ping := _PING.search(data):  # no text in these benchmarks has these bytes
            self.transport.write(Frame(Opcode.PONG, ping[1] or b"").serialize(mask=True))
        window = self._tail + data
        for text, future in self._wanted:
            if (
                not future.done()
                and window.find(text, max(len(self._tail) - len(text) + 1, 0)) >= 0
            ):
                future.set_result(now)
        self._wanted = [pair for pair in self._wanted if not pair[1].done()]
        self._tail = window[-_OVERLAP_BYTES:]
