"""What pibus relies on in nats-py's internals."""

import asyncio

from nats.aio.client import Client

from pibus_runtime.bus.nats_client import NatsClient


def test_headers_are_read_as_nats_py_reads_them():
    raw = b"Nats-Sequence: 7\r\nNats-Subject: a.b:c\r\nEmpty:\r\n\r\n"
    assert NatsClient._parse_header_lines(raw) == Client._parse_header_lines(raw)


def test_a_cluster_is_known_by_the_servers_greeting():
    client = NatsClient()
    assert not client.is_clustered
    client._server_info["cluster"] = "pibus"
    assert client.is_clustered


async def test_a_cancellation_that_coincides_with_a_reply_is_not_dropped():
    NatsClient()
    reply = asyncio.get_running_loop().create_future()
    waiting = asyncio.create_task(asyncio.wait_for(reply, 10))
    await asyncio.sleep(0)
    reply.set_result(None)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert waiting.cancelled()
