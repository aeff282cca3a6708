"""What a stranger can make a server hold or wait for."""

import asyncio

import pytest

from pibus_gateway.access.guard import Guard
from pibus_gateway.app import create_app
from pibus_gateway.context import Gateway
from pibus_runtime.service import web
from pibus_runtime.service.process import Service
from pibus_runtime.service.settings import Settings

HEAD = b"POST /api/sign-in HTTP/1.1\r\nhost: localhost\r\n"


@pytest.fixture
async def send(monkeypatch):
    """To a gateway's HTTP side with no bus behind it. Gives all that comes before it closes."""

    async def send(*pieces):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        answer = b""
        async with asyncio.timeout(4):  # sooner than uvicorn closes an idle connection
            for piece in pieces:
                writer.write(piece)
                answer += await reader.read(2**16)
            answer += await reader.read()
        writer.close()
        return answer

    monkeypatch.setattr(web, "HEAD_SECONDS", 0.2)
    gateway = Gateway(Service("gateway", Settings(auth_token="right")))
    server = web.Server(Guard(create_app(gateway), gateway))
    listener = web.listen("127.0.0.1", 0, "PORT")
    serving = asyncio.create_task(server.serve([listener]))
    yield send
    server.should_exit = True
    await serving


async def test_an_address_or_headers_past_the_limit_are_refused(send):
    size = web.MAX_HEAD_BYTES + 1
    for start, filler in ((b"GET /", b"a"), (HEAD + b"x: ", b"a"), (HEAD, b"x: y\r\n")):
        assert (await send((start + filler * size)[:size])).startswith(b"HTTP/1.1 431")
    within = b"GET /healthz HTTP/1.1\r\nhost: localhost\r\nx: " + b"a" * 60_000 + b"\r\n\r\n"
    assert (await send(within, within)).count(b"HTTP/1.1 200") == 2


async def test_a_connection_that_falls_silent_is_closed_wherever_it_does(send):
    assert await send() == await send(HEAD) == b""
    assert b"did not arrive in time" in await send(HEAD + b"content-length: 9\r\n\r\n{")
    refused = b"PUT /api/draft HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n"
    assert (await send(refused, b"{")).startswith(b"HTTP/1.1 401")
