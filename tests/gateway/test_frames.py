"""What a socket does with frames that are malformed, too large or too deep."""

import json
import signal
import sys

import nats
import psutil
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from pibus_proto.api import runner_api
from pibus_proto.wire import MAX_RECORD_BYTES
from tests.support.waiting import SECONDS

_CAP_BYTES = 6 * MAX_RECORD_BYTES
_MASK = bytes(4)
_BREACHES = {
    "announces a terabyte": (b"\x81\xff" + (2**40).to_bytes(8) + _MASK, 1009),
    "is text but not UTF-8": (b"\x81\x81" + _MASK + b"\xff", 1007),
    "is not masked": (b"\x81\x02{}", 1002),
    "has an unknown opcode": (b"\x83\x80" + _MASK, 1002),
    "continues nothing": (b"\x80\x80" + _MASK, 1002),
}


_needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps another process")


def _cap_memory(pibus, *services):
    for name in services:
        psutil.Process(pibus.pid(name)).rlimit(psutil.RLIMIT_DATA, (_CAP_BYTES, _CAP_BYTES))


async def _open(pibus, path):
    return await connect(pibus.ws_url + path, additional_headers=pibus.headers, proxy=None)


async def _close_code(socket):
    await socket.wait_closed()
    return socket.close_code


async def test_a_malformed_frame_is_explained_and_the_socket_goes_on(pibus, project, open_tab):
    tab = await open_tab(pibus, cwd=project)
    deep = '{"type":"get_state","x":' + "[" * 1_000_000 + "]" * 1_000_000 + "}"
    bad = ["", "{", "[]", "null", '{"type":7}', b"\xff", deep]
    for frame in bad:
        await tab.socket.send(frame)
    await tab.socket.send('{"type":"ping"}')
    await tab.until(lambda: tab.of_type("pong"))
    assert [error["code"] for error in tab.of_type("error")] == ["bad_request"] * len(bad)

    assert "idempotencyKey" in (await tab.ask("abort", idempotencyKey=""))["error"]
    assert "message" in (await tab.ask("prompt", message=7))["error"]
    await tab.socket.send(json.dumps({"type": "bash", "command": "echo hi", "id": 7}, indent=2))
    assert (await tab.response(7))["data"]["output"] == "hi\n"


@pytest.mark.parametrize("path", ["", "/events"])
async def test_a_frame_that_breaks_the_protocol_closes_its_socket_with_the_cause(pibus, path):
    for name, (frame, code) in _BREACHES.items():
        socket = await _open(pibus, path)
        socket.transport.write(frame)
        assert await _close_code(socket) == code, name


async def test_a_failure_of_ours_is_told_and_closes_the_socket_as_a_server_error(start_pibus):
    pibus = start_pibus()
    bus = await nats.connect(pibus.nats_url)
    requests = await bus.subscribe(runner_api.RESERVE.subject("*"))
    await bus.flush()
    pibus.kill("runner", signal.SIGSTOP)
    socket = await _open(pibus, "")
    await (await requests.next_msg(SECONDS)).respond(b"not a reply")
    assert json.loads(await socket.recv())["code"] == "internal"
    assert await _close_code(socket) == 1011
    assert "a request failed" in [record["event"] for record in pibus.records]
    pibus.kill("runner", signal.SIGCONT)
    await bus.close()


@_needs_a_cap
async def test_huge_frames_are_refused_or_read_within_a_cap_on_memory(start_pibus, open_tab):
    pibus = start_pibus()
    _cap_memory(pibus, "gateway", "runner")
    tab = await open_tab(pibus, cwd=pibus.project)

    endless = await _open(pibus, "")
    with pytest.raises(ConnectionClosed):
        await endless.send(" " * 2**14 for _ in range(2 * MAX_RECORD_BYTES // 2**14))
    assert await _close_code(endless) in (1009, 1006)  # a sender that goes on can miss the code

    many = MAX_RECORD_BYTES // 4
    await tab.socket.send('{"type":"ping","deep":' + "[" * 3 * many)
    assert "nested too deeply" in (await tab.until(lambda: tab.of_type("error")))[0]["message"]
    # As objects, these lists would take gigabytes.
    await tab.socket.send('{"type":"abort","id":"wide","wide":[' + "[]," * many + "[]]}")
    assert (await tab.response("wide"))["success"]

    assert (await tab.data("bash", command="echo hi"))["output"] == "hi\n"
    assert not any(service.restarts for service in pibus.services().values())


@_needs_a_cap
async def test_a_large_command_that_waits_for_a_runner_is_held_once(start_pibus, open_tab):
    pibus = start_pibus()
    _cap_memory(pibus, "gateway")
    tab = await open_tab(pibus, cwd=pibus.project)
    bus = await nats.connect(pibus.nats_url)
    tries = 12
    attempts = await bus.subscribe(runner_api.COMMAND.subject("*"))
    await attempts.unsubscribe(limit=tries)
    await bus.flush()

    sent = await tab.send("abort", padding="x" * (_CAP_BYTES // tries))
    for _ in range(tries):  # each is refused before it is read, as if no runner were there
        reply = (await attempts.next_msg(SECONDS)).reply
        await bus.publish(reply, b'["unavailable","Not now."]', headers={"Pibus-Refusal": "1"})
    assert (await tab.response(sent))["success"]
    await bus.close()
