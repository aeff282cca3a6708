"""A loopback proxy with a mobile network's delay and rate.

Chromium's own throttling leaves out a service worker's requests and a socket's delay, and so would
favour whoever uses them. As there, opening a connection costs nothing.
"""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress

ROUND_TRIP_SECONDS = 0.1
BYTES_A_SECOND = 10e6 / 8
_PACKET_BYTES = 8192


class _Direction:
    """All connections share its rate."""

    def __init__(self):
        self._free_at = 0.0

    async def carry(self, reader, writer):
        clock, packets = asyncio.get_running_loop().time, asyncio.Queue()

        async def deliver():
            while packet := await packets.get():
                await asyncio.sleep(packet[0] - clock())
                if not writer.is_closing():
                    writer.write(packet[1])
            writer.close()

        delivering = asyncio.create_task(deliver())
        with suppress(ConnectionError):
            while data := await reader.read(_PACKET_BYTES):
                self._free_at = max(self._free_at, clock()) + len(data) / BYTES_A_SECOND
                packets.put_nowait((self._free_at + ROUND_TRIP_SECONDS / 2, data))
                await asyncio.sleep(self._free_at - clock() - 0.005)  # so that others get a turn
        packets.put_nowait(None)
        await delivering


@contextmanager
def slow_link(port):
    """The address at which the server on `port` is that far away."""
    started, stopped = Future(), Future()
    up, down = _Direction(), _Direction()

    async def connected(reader, writer):
        with suppress(asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(up.carry(reader, far_writer), down.carry(far_reader, writer))

    async def serve():
        server = await asyncio.start_server(connected, "127.0.0.1", 0)
        started.set_result(server.sockets[0].getsockname()[1])
        await asyncio.wrap_future(stopped)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{started.result(30)}"
    finally:
        stopped.set_result(None)
        thread.join()
