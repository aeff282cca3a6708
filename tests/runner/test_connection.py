"""The connection to pi, fed bytes by hand."""

import json
from types import SimpleNamespace

import pytest

from pibus_runner.pi.connection import Connection, PiGone

EVENT = b'{"type":"agent_settled","message":{"type":"text"}}'


@pytest.fixture
def sent():
    return []


@pytest.fixture
async def connection(sent):
    return Connection(SimpleNamespace(write=lambda data: sent.append(json.loads(data)), pause=None))


def response(command):
    return b'{"id":"%b","type":"response","success":true}\n' % command["id"].encode()


@pytest.mark.parametrize(
    "junk",
    [b"\a", b"\x1b]0;title\a", b"\xff\0", b"a line\n", b'{"a":1}', b'{"type":"x"', b" ", b"[]\n"],
)
async def test_no_record_is_lost_to_what_precedes_it(connection, sent, junk):
    asked = connection.ask(b'{"type":"abort"}')
    for byte in junk + EVENT + b"\n" + junk + response(sent[0]):
        connection.receive(bytes([byte]))
    assert connection.unread == [EVENT]
    assert json.loads(await asked)["success"]


async def test_a_record_that_is_torn_is_told(connection):
    connection.receive(EVENT[:30] + b"\a\n")
    assert json.loads(connection.unread[0])["code"] == "unreadable"


async def test_a_callback_that_raises_fails_its_request_and_the_stream_goes_on(connection, sent):
    failing = connection.ask(b'{"type":"abort"}', lambda _: 1 / 0)
    other = connection.ask(b'{"type":"abort"}')
    connection.receive(response(sent[0]) + EVENT + b"\n" + response(sent[1]))
    with pytest.raises(ZeroDivisionError):
        await failing
    assert json.loads(await other)["success"]
    assert connection.unread == [EVENT]


async def test_a_reader_that_raises_loses_only_its_own_line(connection):
    seen = []
    connection.attach(lambda line: seen.append(line) or 1 / 0)
    connection.receive(EVENT + b"\n" + EVENT + b"\n")
    assert seen == [EVENT, EVENT]


async def test_closing_fails_what_is_asked_with_the_cause(connection):
    asked = connection.ask(b'{"type":"abort"}')
    connection.close("pi was killed.")
    with pytest.raises(PiGone, match="killed"):
        await asked
    with pytest.raises(PiGone, match="killed"):
        connection.ask(b'{"type":"abort"}')
