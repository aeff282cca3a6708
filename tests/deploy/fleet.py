"""Services started on their own, as a cluster starts them, and the NATS servers between them."""

import json
import secrets
import subprocess
from contextlib import suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.ports import free_port
from tests.support.programs import PROGRAMS
from tests.support.waiting import SECONDS, until_sync


def status_of(url):
    """None while nothing listens."""
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=False, timeout=SECONDS).status_code


class Fleet:
    def __init__(self, start_pibus, env):
        self.env = {"AUTH_TOKEN": secrets.token_hex(16)} | env
        self.members = []
        self._start_pibus = start_pibus

    def start(self, *args, beside=None, **env):
        """An `Instance` that runs one command. `beside` names one whose disk it shares."""
        env = self.env | {"PIBUS_HEALTH_PORT": free_port()} | env
        if beside:
            env["PI_CODING_AGENT_DIR"] = beside.agent
        self.members.append(self._start_pibus(args=args, env=env, start=False).start(wait=False))
        return self.members[-1]

    def check(self):
        """Fail at once, not after a wait, if a service has crashed."""
        for member in self.members:
            assert member.process.poll() in (None, 0), member.log
        return True

    def wait_ready(self, gateway, roles, timeout=SECONDS * 2):
        """Until the gateway knows exactly these services, all ready."""

        def are_ready():
            self.check()
            if status_of(f"{gateway.url}/healthz") != 200:
                return False
            found = samples(gateway.http.get("/metrics").text, "pibus_ready")
            return sorted(s.labels["role"] for s in found if s.value) == sorted(roles)

        until_sync(are_ready, timeout)


def health_url(member):
    return f"http://127.0.0.1:{member.env['PIBUS_HEALTH_PORT']}"


def samples(text, name):
    families = text_string_to_metric_families(text)
    return [sample for family in families for sample in family.samples if sample.name == name]


def runner_of(gateway, tab):
    agents = gateway.http.get("/api/agents").json()["agents"]
    return next((agent["runner"] for agent in agents if agent["file"] == tab.file), None)


class Node:
    """A nats-server with any configuration, which `listen`, `http` and `jetstream` are added to."""

    def __init__(self, folder, jetstream=None, **config):
        folder.mkdir(parents=True)
        self.port, self._monitor = free_port(), f"127.0.0.1:{free_port()}"
        self.name = folder.name
        self._folder, self._process = folder, None
        config |= {
            "server_name": self.name,
            "listen": f"127.0.0.1:{self.port}",
            "http": self._monitor,
            "jetstream": {"store_dir": str(folder), **(jetstream or {})},
        }
        (folder / "nats.conf").write_text(json.dumps(config))

    @property
    def log(self):
        return (self._folder / "nats.log").read_text()

    def start(self):
        with (self._folder / "nats.log").open("ab") as log:
            command = [PROGRAMS.nats_server(), "--config", self._folder / "nats.conf"]
            self._process = subprocess.Popen(command, stderr=log)
        until_sync(self._is_up)
        return self

    def report(self, path):
        return httpx.get(f"http://{self._monitor}{path}", trust_env=False, verify=False).json()

    def streams(self):
        """By name, as this node sees them."""
        accounts = self.report("/jsz?streams=true&config=true").get("account_details", [])
        return {s["name"]: s for account in accounts for s in account.get("stream_detail", [])}

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _is_up(self):
        assert self._process.poll() is None, self.log
        return status_of(f"http://{self._monitor}/varz") == 200

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def cluster_nodes(folder, token, **jetstream):
    """Three nodes, not started."""
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(3)]
    routes = [f"nats://{address}" for address in addresses]
    return [
        Node(
            folder / f"n{number}",
            jetstream,
            authorization={"token": token},
            cluster={"name": "test", "listen": address, "routes": routes},
        )
        for number, address in enumerate(addresses)
    ]
