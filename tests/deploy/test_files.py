"""The files in deploy/, read by the real tools, and then run as processes on loopback.

There is no container engine here. A container becomes a process with its own command and
variables, in which only ports, host names and mounted paths are replaced. The newest
nats-server stands in for the image's: Debian's 2.9 does not know `sync_interval`.
"""

import asyncio
import json
import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import kubernetes_validate
import pytest
import yaml

from pibus.install.installers import PI_PACKAGE, PI_VERSION
from pibus_runtime.service.settings import VARIABLES
from tests.deploy.fleet import status_of
from tests.support.newest_nats import newest_nats
from tests.support.ports import free_port
from tests.support.programs import pi_command
from tests.support.tools import tool
from tests.support.waiting import SECONDS, until

DEPLOY = Path(__file__).parents[2] / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_ENV = dict(re.findall(r"^ENV (\w+)=(\S+)$", DOCKERFILE, re.MULTILINE))
SECRETS = {"AUTH_TOKEN": "0123abcd" * 8, "NATS_TOKEN": "12e45678" * 8}
KUBERNETES = "1.33"

pytestmark = pytest.mark.timeout(400)


@dataclass
class Container:
    host: str
    command: list
    env: dict
    probes: list
    """Each a port and a path."""
    config: str = ""
    """The file that nats-server is given."""


def compose(**environ):
    command = [tool("docker-compose"), "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml"]
    return subprocess.run(
        [*command, "config", "--format", "json"], env=environ, capture_output=True, text=True
    )


def manifests():
    text = subprocess.check_output([tool("kubectl"), "kustomize", DEPLOY / "kubernetes"])
    return list(yaml.safe_load_all(text))


def compose_containers():
    for name, service in json.loads(compose(**SECRETS).stdout)["services"].items():
        check = urlsplit(service["healthcheck"]["test"][-1])
        binds = [v["source"] for v in service.get("volumes", []) if v["type"] == "bind"]
        config = "".join(Path(source).read_text() for source in binds)
        probes = [(check.port, check.path)]
        yield Container(name, service["command"], service["environment"], probes, config)


def kubernetes_containers():
    found = manifests()
    maps = {m["metadata"]["name"]: m["data"] for m in found if m["kind"] == "ConfigMap"}
    for workload in filter(is_workload, found):
        name, pod = workload["metadata"]["name"], workload["spec"]["template"]["spec"]
        volumes = [maps[v["configMap"]["name"]] for v in pod.get("volumes", []) if "configMap" in v]
        config = "".join(text for volume in volumes for text in volume.values())
        replicas = workload["spec"]["replicas"] if config else 1
        for host in (f"{name}-{number}" for number in range(replicas)):
            for each in pod.get("initContainers", []) + pod["containers"]:
                ports = {port["name"]: port["containerPort"] for port in each["ports"]}
                gets = [value["httpGet"] for key, value in each.items() if key.endswith("Probe")]
                probes = [(ports[get["port"]], get["path"]) for get in gets]
                command = each.get("command") or each["args"]
                yield Container(host, command, pod_env(each, host, maps), probes, config)


def pod_env(container, host, maps):
    env = {}
    for source in container.get("envFrom", []):
        env |= maps[source["configMapRef"]["name"]] if "configMapRef" in source else {}
    for variable in container["env"]:
        match variable:
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                value = SECRETS[key]
            case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                value = host
            case _:
                value = re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], variable["value"])
        env[variable["name"]] = value
    return env


class Loopback:
    """Gives each host's ports free ones. A service's name stands for its first pod."""

    def __init__(self, folder):
        self._folder, self._ports = folder, {}

    def port(self, host, port):
        key = host.removesuffix(".nats").removesuffix("-0"), int(port)
        return self._ports.setdefault(key, free_port())

    def folder(self, host, path):
        folder = self._folder / (host if path == "/data" else "shared") / path.strip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return str(folder)

    def text(self, host, text):
        def address(found):
            owner = found[1] if found[1].startswith("nats") else host
            return f"127.0.0.1:{self.port(owner, found[2])}"

        text = re.sub(r"([\w.-]+):(\d222)\b", address, text)
        text = re.sub(r"^0\.0\.0\.0$", "127.0.0.1", text)
        return re.sub(r"/data|/projects|/home/pibus", lambda p: self.folder(host, p[0]), text)


@pytest.mark.parametrize("read", [compose_containers, kubernetes_containers])
async def test_the_files_own_commands_and_variables_make_a_working_pibus(
    read, tmp_path, start_pibus, open_tab
):
    containers, here = list(read()), Loopback(tmp_path)
    pi = tmp_path / "pi"  # the image has one on its PATH
    pi.write_text(f'#!/bin/sh\nexec {shlex.join(pi_command())} "$@"\n')
    pi.chmod(0o755)
    agent = start_pibus(start=False).agent
    with ExitStack() as stack:
        for each in containers:
            given = each.env if each.config else IMAGE_ENV | each.env
            env = {name: here.text(each.host, value) for name, value in given.items()}
            if each.config:
                config = tmp_path / f"{each.host}.conf"
                config.write_text(here.text(each.host, each.config))
                command = [newest_nats(), *each.command[1:-1], config]
                server = await asyncio.to_thread(subprocess.Popen, command, env=env)
                stack.callback(stack.enter_context(server).kill)
                continue
            assert set(env) - VARIABLES <= {"HOME", "PIBUS_NATS_TOKEN"}
            env["PORT"] = here.port(each.host, 3000)
            env["PIBUS_HEALTH_PORT"] = here.port(each.host, env["PIBUS_HEALTH_PORT"])
            env |= {"PI_BIN": pi, "PI_CODING_AGENT_DIR": agent, "PIBUS_HOME": ""}
            service = start_pibus(args=each.command, env=env, start=False).start(wait=False)
            stack.callback(service.close)
            if each.command == ["gateway"]:
                gateway = service
        probes = [(here.port(c.host, port), path) for c in containers for port, path in c.probes]
        for port, path in [*probes, (gateway.port, "/readyz")]:
            url = f"http://127.0.0.1:{port}{path}"
            await until(lambda url=url: status_of(url) == 200, SECONDS * 3)

        tab = await open_tab(gateway)
        await tab.run("Are you up?")
        assert tab.screen.texts("assistant") == ["Echo: Are you up?"]
        assert tab.of_type("pi_start")[0]["cwd"] == here.folder("", "/projects")
        await asyncio.to_thread(stack.close)


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    done = compose(**SECRETS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_compose_publishes_only_the_gateway_and_only_on_loopback():
    services = json.loads(compose(**SECRETS).stdout)["services"]
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]
    assert published == [("gateway", "127.0.0.1")]


def test_the_manifests_fit_the_kubernetes_schemas_and_outlast_the_drain():
    found = manifests()
    for manifest in found:
        kubernetes_validate.validate(manifest, KUBERNETES, strict=True)
    assert "Secret" not in [manifest["kind"] for manifest in found]
    pods = {m["metadata"]["name"]: m["spec"]["template"]["spec"] for m in found if is_workload(m)}
    assert all(pod["securityContext"]["runAsNonRoot"] for pod in pods.values())
    (runner,) = [each for each in kubernetes_containers() if each.command == ["runner"]]
    drain_seconds = int(runner.env["PIBUS_DRAIN_TIMEOUT_MS"]) / 1000
    assert pods["site"]["terminationGracePeriodSeconds"] >= drain_seconds + 10


@pytest.mark.parametrize("read", [compose_containers, kubernetes_containers])
def test_nats_acknowledges_only_what_is_on_disk(read):
    configs = [each.config for each in read() if each.config]
    assert configs
    assert all("sync_interval: always" in config for config in configs)


def test_the_ingress_names_the_controller_that_its_annotations_are_for():
    (ingress,) = [manifest for manifest in manifests() if manifest["kind"] == "Ingress"]
    controllers = {name.partition(".")[0] for name in ingress["metadata"]["annotations"]}
    assert controllers == {ingress["spec"]["ingressClassName"]}


def test_the_images_git_accepts_a_project_volume_that_root_owns(tmp_path):
    (setting,) = re.findall(r"git config --system .*/projects", DOCKERFILE)
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_SYSTEM": str(tmp_path / "config")}
    subprocess.run(["git", "init", "-q", tmp_path], env=env, check=True)
    status, foreign = ["git", "-C", tmp_path, "status"], {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert subprocess.run(status, env=env | foreign, capture_output=True).returncode != 0
    subprocess.run(setting.replace("/projects", str(tmp_path)).split(), env=env, check=True)
    assert subprocess.run(status, env=env | foreign, capture_output=True).returncode == 0


def test_the_image_has_the_pi_that_pibus_is_tested_with():
    assert f"{PI_PACKAGE}@{PI_VERSION}" in DOCKERFILE.split()


def is_workload(manifest):
    return manifest["kind"] in ("Deployment", "StatefulSet")
