"""A sign-in's end, at every gateway and around outages of the bus."""

import asyncio
import shutil

import httpx
import pytest
from websockets.asyncio.client import connect

from pibus_gateway.access.sign_ins import SignIns
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.settings import Settings
from pibus_runtime.sign_ins import sign_in_bucket
from tests.deploy.fleet import status_of
from tests.support.ports import free_port
from tests.support.waiting import until
from tests.workspace.helpers import another


async def test_signing_out_at_one_gateway_ends_the_cookie_and_its_sockets_at_all(pibus, project):
    def ask(method, path, cookie="", port=pibus.port, **options):
        url = f"http://127.0.0.1:{port}/api/{path}"
        headers = {"Cookie": cookie}
        return httpx.request(method, url, headers=headers, trust_env=False, verify=False, **options)

    def sign_in(cookie=""):
        response = ask("POST", "sign-in", cookie, json={"token": pibus.token})
        return response.headers["set-cookie"].partition(";")[0]

    def socket(port, path, cookie):
        url = f"ws://127.0.0.1:{port}/ws{path}"
        return connect(url, additional_headers={"Cookie": cookie}, proxy=None)

    ports = pibus.port, free_port()
    with another(pibus, "gateway", PORT=str(ports[1])):
        await until(lambda: status_of(f"http://127.0.0.1:{ports[1]}/readyz") == 200)
        leaving, staying = sign_in(), sign_in()
        assert sign_in(leaving) == leaving != staying
        paths = ("/events", f"?cwd={project}")
        sockets = [await socket(port, path, leaving) for port in ports for path in paths]
        async with socket(ports[1], "/events", staying) as other:
            ask("POST", "sign-out", leaving).raise_for_status()
            async with asyncio.timeout(5):  # sooner than a gateway compares with the record
                for each in sockets:
                    await each.wait_closed()
            assert {(s.close_code, s.close_reason) for s in sockets} == {(1008, "unauthorized")}
            await (await other.ping())
        for port in ports:
            assert ask("GET", "config", leaving, port).status_code == 401
            assert ask("GET", "config", staying, port).status_code == 200


@pytest.fixture
async def gateways(nats_server):
    buses = [Bus(Settings(nats_url=(nats_server.url,))) for _ in range(2)]
    found = [SignIns(bus, "token") for bus in buses]
    for bus, sign_ins in zip(buses, found, strict=True):
        await bus.connect()
        bus.tasks.spawn(sign_ins.follow())
    yield buses, found
    for bus in buses:
        await bus.close()


async def test_sign_ins_outlast_an_outage_and_a_lost_store_and_so_does_an_end(
    nats_server, gateways
):
    buses, (here, there) = gateways
    staying, leaving = await here.begin(), await here.begin()
    assert await there.find(leaving.id)
    nats_server.kill()
    await until(lambda: not any(bus.nats.is_connected for bus in buses))
    assert await here.find(staying.id)
    with pytest.raises(Refusal, match="cannot be reached"):
        await there.find(staying.id)
    ending = asyncio.create_task(here.end(leaving))
    await asyncio.sleep(0)
    assert not await here.find(leaving.id)

    shutil.rmtree(nats_server.store)
    await asyncio.to_thread(nats_server.start)

    async def is_in_step():
        if not buses[1].nats.is_connected:
            return False
        stored = await sign_in_bucket(buses[1]).get(leaving.id)
        is_ended = stored and stored.ended and not await there.find(leaving.id)
        return is_ended and await there.find(staying.id)

    await until(is_in_step)
    await ending
