"""Joining a NATS server that wants TLS and credentials, and what the page's API then shows."""

import asyncio
import base64
import json
import os
from functools import partial

import nkeys
import psutil
import pytest

from pibus import bus_client
from pibus_runtime.bus import server_versions
from pibus_runtime.bus.access import connection_options
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.settings import SettingError, load
from tests.deploy.certificates import make_certificate
from tests.deploy.fleet import Node
from tests.support.programs import NatsServer
from tests.support.waiting import until

UNLIMITED = {"subs": -1, "data": -1, "payload": -1}


def new_key(prefix):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def jwt(issuer, subject, **claims):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {"iat": 1, "iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    parts = [{"typ": "JWT", "alg": "ed25519-nkey"}, body | {"nats": claims | {"version": 2}}]
    signed = b".".join(part(json.dumps(each).encode()) for each in parts)
    return f"{signed.decode()}.{part(issuer.sign(signed)).decode()}"


def credentials_text(token, seed):
    return (
        f"-----BEGIN NATS USER JWT-----\n{token}\n------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{seed}\n------END USER NKEY SEED------\n"
    )


@pytest.fixture
def guarded(tmp_path):
    """The settings for a server in operator mode that verifies clients' certificates."""
    operator, user = new_key(nkeys.PREFIX_BYTE_OPERATOR), new_key(nkeys.PREFIX_BYTE_USER)
    system, account = (new_key(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(2))
    limits = UNLIMITED | {"conn": -1, "disk_storage": -1, "streams": -1, "consumer": -1}
    certificate, key = map(str, make_certificate(tmp_path))
    (tmp_path / "operator.jwt").write_text(jwt(operator, operator, type="operator"))
    creds = tmp_path / "user.creds"
    text = credentials_text(jwt(account, user, type="user", **UNLIMITED), user.seed.decode())
    creds.write_text(text, "utf-8-sig", newline="\r\n")  # as Notepad saves it
    with Node(
        tmp_path / "nats",
        tls={"cert_file": certificate, "key_file": key, "ca_file": certificate, "verify": True},
        operator=str(tmp_path / "operator.jwt"),
        system_account=system.public_key.decode(),
        resolver="MEMORY",
        resolver_preload={
            system.public_key.decode(): jwt(operator, system, type="account"),
            account.public_key.decode(): jwt(operator, account, type="account", limits=limits),
        },
    ) as node:
        files = {"NATS_CA": certificate, "NATS_CERT": certificate, "NATS_KEY": key}
        url = f"tls://127.0.0.1:{node.port}"
        node.start()
        yield files | {"NATS_URL": url, "NATS_CREDS": creds}


async def test_a_workstation_joins_and_its_projects_outlast_it(guarded, fleet, open_tab):
    fleet = fleet(**guarded, PIBUS_LEASE_MS=3000)
    server = fleet.start(PIBUS_SITE="server", PIBUS_LOG_MAX_AGE_HOURS=1000)
    await asyncio.to_thread(server.wait_ready)
    laptop = fleet.start("join", "--site", "laptop")
    await until(lambda: fleet.check() and "has joined" in laptop.output)
    assert "no gateway" in (await asyncio.to_thread(laptop.run, "token")).stderr
    assert set(laptop.services()) == {"runner", "indexer"}
    in_a_plain_shell = await asyncio.to_thread(laptop.run, "doctor", env=dict.fromkeys(guarded, ""))
    assert in_a_plain_shell.returncode == 0, in_a_plain_shell.stdout
    sockets = [each for process in laptop.processes() for each in process.net_connections()]
    assert psutil.CONN_LISTEN not in [each.status for each in sockets]

    def get(path, **params):
        return server.http.get(path, params=params).raise_for_status().json()

    # Both sites have every path, since they are one machine. `run` means its own.
    assert (await asyncio.to_thread(server.run, "run", "a needle")).returncode == 0
    await (await open_tab(server, cwd=laptop.project, site="laptop")).run("a needle")
    both = {"server", "laptop"}
    await until(lambda: {s["site"] for s in get("/api/sessions", all=True)["sessions"]} == both)
    await until(lambda: {hit["site"] for hit in get("/api/search", q="needle")["hits"]} == both)
    assert {agent["site"] for agent in get("/api/agents")["agents"]} == both
    assert get("/api/config")["serverCwd"] == str(server.project)

    async with bus_client.connected(load(server.env)) as bus:
        await until(partial(Bucket(bus, "pibus_projects_v1", list).get, "laptop"))
        # Not from /jsz, which omits an account's streams if its first clients came at once.
        log = await bus.nats.jetstream().stream_info("pibus_log_v1")
        assert log.config.max_age == 1000 * 3600
    assert await asyncio.to_thread(laptop.stop) == 0
    await until(lambda: [site["online"] for site in get("/api/sites")["sites"]] == [True, False])
    assert server.http.get("/api/config", params={"site": "laptop"}).status_code == 503
    assert server.http.get("/api/config", params={"site": "unheard-of"}).status_code == 404
    projects = get("/api/projects")
    assert projects["scan"]["unreachable"] == ["laptop"]
    assert [p["cwd"] for p in projects["projects"]] == [str(laptop.project), str(server.project)]


@pytest.mark.parametrize(
    "environ",
    [
        {"NATS_URL": "http://secret@127.0.0.1"},
        {"NATS_URL": "nats://se/cret@127.0.0.1"},
        {"NATS_CREDS": "/no/such/file"},
        {"NATS_CREDS": os.devnull},
        {"NATS_CA": __file__},
        {"NATS_CERT": __file__},
        {"NATS_KEY": __file__},
    ],
)
def test_unusable_access_settings_are_named_without_their_secrets(environ):
    with pytest.raises(SettingError, match=next(iter(environ))) as caught:
        connection_options(load(environ))
    assert "cret" not in str(caught.value)


async def test_a_server_that_pibus_cannot_rely_on_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(server_versions, "OLDEST", (99, 0, 0))
    with NatsServer(tmp_path) as server, pytest.raises(SettingError, match="older than 99"):
        await Bus(load({"NATS_URL": server.url})).connect()
