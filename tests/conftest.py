"""Fixtures made of the real parts: pibus, pi and nats-server, with the scripted model."""

import os
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

import playwright
import pytest

from tests.support.instance import Instance
from tests.support.model import Model
from tests.support.programs import NatsServer
from tests.support.tab import Tab

_WATCHED = pytest.StashKey[list[tuple[Instance, int]]]()
_NO_SPARES = {"PIBUS_SPARE_AGENTS": 0}  # an unused pi costs as much as the rest of a short test
_LOG_CHARACTERS = 20_000
_REAL_PARTS = {"start_pibus", "shared_pibus", "nats_server", "browser"}


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="Only the tests that start no process")


def pytest_collection_modifyitems(config, items):
    def skip_on_process(event, _):
        if event == "subprocess.Popen":
            pytest.skip("It starts a process.")

    if config.getoption("--fast"):
        items[:] = [item for item in items if _REAL_PARTS.isdisjoint(item.fixturenames)]
        sys.addaudithook(skip_on_process)


@pytest.fixture(scope="session", autouse=True)
def quick_node(tmp_path_factory):
    """Starting pi is the suite's largest cost. It takes a fifth less with a large young heap on
    Node's own build, which comes with Playwright. `make test-installs` uses the one pibus fetches.
    """
    real = shlex.quote(str(Path(playwright.__file__).with_name("driver") / "node"))
    node = tmp_path_factory.mktemp("bin") / "node"
    heap = "--min-semi-space-size=64 --max-semi-space-size=64 --no-memory-reducer"
    node.write_text(f'#!/bin/sh\nexec {real} {heap} "$@"\n')
    node.chmod(0o755)
    os.environ["PATH"] = f"{node.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def shared_model():
    with Model() as model:
        yield model


@pytest.fixture
def model(shared_model):
    """The scripted model, with no recorded requests and its default hooks."""
    shared_model.reset()
    yield shared_model
    shared_model.reset()


@pytest.fixture(scope="session")
def shared_pibus(tmp_path_factory, shared_model):
    with Instance(tmp_path_factory.mktemp("pibus"), shared_model, env=_NO_SPARES) as instance:
        yield instance


@pytest.fixture
def pibus(request, shared_pibus, model):
    """Shared by a worker's tests, so work in `project`, and kill nothing. It has no spare pi."""
    _show_log_on_failure(request, shared_pibus)
    shared_pibus.wait_ready()
    for agent in shared_pibus.http.get("/api/agents").json()["agents"]:
        if agent["activity"] == "idle":  # those of earlier tests would add up to a slow machine
            shared_pibus.http.post("/api/agents/stop", json={"file": agent["file"]})
    return shared_pibus


@pytest.fixture
def project(pibus):
    """A new, empty project folder for the shared instance."""
    return pibus.new_project()


@pytest.fixture
def start_pibus(request, tmp_path_factory, model):
    """Start private instances: `start_pibus(env={...}, args=[...], pi_settings={...})`.

    `model=` takes another `Model` or None. With `start=False`, call `start` yourself. There is no
    spare pi unless `env` sets their number.
    """
    with ExitStack() as stack:

        def start_pibus(*, model=model, start=True, env=None, **options):
            env = _NO_SPARES | (env or {})
            instance = Instance(tmp_path_factory.mktemp("pibus"), model, env=env, **options)
            stack.callback(instance.close)
            _show_log_on_failure(request, instance)
            return instance.start() if start else instance

        yield start_pibus


@pytest.fixture
async def open_tab():
    """Connect clients: `await open_tab(pibus, cwd=project)` or `file=`. See `Tab`."""
    tabs = []

    async def open_tab(server, **options):
        tabs.append(Tab(server, **options))
        return await tabs[-1].connect()

    yield open_tab
    for tab in tabs:
        await tab.drop()


@pytest.fixture
def nats_server(tmp_path_factory):
    with NatsServer(tmp_path_factory.mktemp("nats")) as server:
        yield server


def _show_log_on_failure(request, instance):
    request.node.stash.setdefault(_WATCHED, []).append((instance, len(instance.log)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for instance, start in item.stash.get(_WATCHED, []):
            text = instance.log[start:][-_LOG_CHARACTERS:]
            report.sections.append((f"log of pibus in {instance.folder}", text))
    return report
