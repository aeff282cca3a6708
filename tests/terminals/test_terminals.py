"""Terminals through their routes and their socket."""

import asyncio
import os
import socket

import httpx
import nats
import psutil
import pytest
from websockets.exceptions import InvalidStatus

from pibus.supervise.leftovers import alive
from pibus_runner.terminals import wire
from pibus_runner.terminals.holder import Holder
from pibus_runner.terminals.scrollback import KEPT_BYTES
from tests.support.shell import Shell, open_terminal, terminals_in
from tests.support.waiting import until


async def shell_of(shell, project):
    await shell.run("echo $$ > pid; echo noted$((1+1))", "noted2")
    return psutil.Process(int((project / "pid").read_text()))


async def test_devices_share_a_shell_and_nothing_of_it_is_kept(pibus, project):
    watcher, seen = await nats.connect(pibus.nats_url), []

    async def watch(message):
        seen.append(message.data)

    await watcher.subscribe("pibus.>", cb=watch)
    terminal = open_terminal(pibus, project, columns=100, rows=30)
    async with Shell(pibus, terminal) as first:
        await first.run("echo $PWD $(stty size) hunter$((1+1))", f"{project} 30 100 hunter2")
        async with Shell(pibus, terminal) as second:
            await second.shows("hunter2")
            await second.tell(type="resize", columns=50, rows=20)
            await second.run("stty size; cat > typed", "20 50")
            await second.type("中文字\x7f\r")
            await first.shows("中文")
            assert {"type": "resize", "columns": 50, "rows": 20} in first.controls
            await until(lambda: terminals_in(pibus, project)[0]["program"] == "cat")
            assert terminals_in(pibus, project)[0]["busy"]
            assert terminals_in(pibus, pibus.new_project()) == []
            await second.tell(type="resize", columns=0, rows=1)
            await second.socket.send(b"x" * (2**20 + 1))
            await second.type("\x04exit 3\r")
            await second.closed
            errors = [c["code"] for c in second.controls if c["type"] == "error"]
            assert errors == ["bad_request", "too_large"]
        await first.closed
    assert first.controls[-1] == {"type": "exit", "code": 3}
    assert (project / "typed").read_text() == "中文\n"
    assert terminals_in(pibus, project) == []
    await watcher.close()
    stored = [path.read_bytes() for path in pibus.home.rglob("*.blk")]
    assert any(b"terminals_changed" in data for data in seen)
    for secret in (b"hunter", b"aHVudGV", b"h1bnRlc", b"odW50ZX"):  # also in base64
        assert not any(secret in data for data in [*seen, *stored, pibus.log.encode()])


async def test_a_reader_holds_a_flood_back_and_loses_none_of_it(pibus, project):
    terminal = open_terminal(pibus, project)
    async with Shell(pibus, terminal, paced=True) as shell:
        await shell.run("seq 150000; touch done; yes", "\n5000\r")
        await shell.tell(type="ping")
        await until(lambda: {"type": "pong"} in shell.controls)
        assert len(shell.output) < 100_000
        assert not (project / "done").exists()
        await shell.tell(type="shown", bytes=2**30)
        await shell.shows("y\r\ny\r\n")
        assert "\r\n".join(map(str, range(1, 150_001))).encode() in shell.output
        await shell.type("\x03")
        await shell.run("echo stopped$((1+1))", "stopped2")
        process = await shell_of(shell, project)
        holder = process.parent()
        redraws = 'sh -c \'trap "echo drawn\\$((1+1)); exit" WINCH; echo up$((1+1)); '
        await shell.run(f"{redraws}while sleep 0.02; do :; done'", "up2")
        async with Shell(pibus, terminal) as late:
            await late.shows("drawn2")
            assert len(late.output) < KEPT_BYTES + 1000
        await shell.run("trap '' HUP; echo deaf$((1+1)); sleep 1000", "deaf2")
        pibus.http.delete("/api/terminals", params={"id": terminal}).raise_for_status()
        assert not alive(process)
    await until(lambda: not alive(holder))


async def test_a_terminal_is_guarded_and_a_device_that_signs_out_loses_it(pibus, project):
    terminal = open_terminal(pibus, project)
    for headers in ({}, pibus.headers | {"Origin": "http://elsewhere.test"}):
        with pytest.raises(InvalidStatus):
            await Shell(pibus, terminal, headers).__aenter__()
    async with Shell(pibus, "%3E") as unknown:
        await unknown.closed
    assert (unknown.controls[0]["code"], unknown.socket.close_code) == ("not_found", 1008)
    assert pibus.http.post("/api/terminals", json={"cwd": "/no/such"}).status_code == 404
    for site in ("", "unknown"):
        assert pibus.http.delete(f"/api/terminals?id=a&site={site}").status_code == 404
    async with httpx.AsyncClient(base_url=pibus.url, trust_env=False) as device:
        await device.get("/", params={"token": pibus.token})
        cookie = {"Cookie": "; ".join(map("=".join, device.cookies.items()))}
        async with Shell(pibus, terminal, cookie) as shell:
            await shell.run("echo in$((1+1))", "in2")
            (await device.post("/api/sign-out")).raise_for_status()
            await shell.closed
    assert shell.socket.close_code == 1008
    pibus.http.delete("/api/terminals", params={"id": terminal}).raise_for_status()


async def test_a_shell_and_its_linked_pi_outlive_every_service_and_end_with_pibus(start_pibus):
    pibus = start_pibus()
    terminal = open_terminal(pibus, pibus.project)
    async with Shell(pibus, terminal) as shell:
        process = await shell_of(shell, pibus.project)
        await asyncio.to_thread(pibus.kill, "runner")
        await shell.run("echo once >> typed; echo after$((1+1))", "after2")
        assert (pibus.project / "typed").read_text() == "once\n"
        await shell.type("pi\r")
        agents = await until(lambda: pibus.http.get("/api/agents").json().get("agents"))
        assert [agent["host"] for agent in agents] == ["terminal"]
        assert (await asyncio.to_thread(pibus.run, "restart")).returncode == 0
    async with Shell(pibus, terminal) as shell:
        await shell.shows("after2")
        await shell.run("\x1b[200~Hello\x1b[201~", "Echo: Hello")
    left = [process, process.parent(), *process.children()]
    await asyncio.to_thread(pibus.stop)
    await until(lambda: not any(map(alive, left)))


async def test_a_terminal_that_no_runner_claims_ends_by_itself(tmp_path_factory):
    address = tmp_path_factory.mktemp("t") / "s"
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(address))
    start = wire.Start("/", (80, 24), "/bin/sh", dict(os.environ), listener.detach())
    before = set(psutil.Process().children())
    holder = Holder(start, unclaimed_seconds=0.05)
    (shell,) = set(psutil.Process().children()) - before
    await holder.run()
    assert not alive(shell)
    assert not address.exists()
