import pytest

from tests.support.instance import Instance
from tests.support.terminal import PiTerminal
from tests.support.waiting import until


@pytest.fixture(scope="session")
def linked_pibus(tmp_path_factory, shared_model):
    env = {"PIBUS_LEASE_MS": 1000, "PIBUS_SPARE_AGENTS": 0}
    with Instance(tmp_path_factory.mktemp("linked"), shared_model, env=env) as instance:
        instance.http.post("/api/link").raise_for_status()
        yield instance


@pytest.fixture
def shared_pibus(linked_pibus):
    """Here `pibus` has the link installed, and may have its runner killed."""
    return linked_pibus


@pytest.fixture
def open_terminal(pibus, project):
    """`await open_terminal(*arguments)` returns when pi has its session, which is its `file`."""
    terminals = []

    async def open_terminal(*arguments, linked=True, **options):
        terminals.append(terminal := PiTerminal(pibus, project, *arguments, **options))

        def file():
            agents = pibus.http.get("/api/agents").json()["agents"]
            return next((a["file"] for a in agents if a["pid"] == terminal.process.pid), None)

        terminal.session = file
        terminal.file = linked and await until(file)
        return terminal

    yield open_terminal
    for terminal in terminals:
        terminal.hang_up()
