import pytest

from tests.compactor.marked import Marked, configure


@pytest.fixture
def begin(pibus, model, open_tab):
    """`await begin(**pi_press_settings)` is a new `Marked` session, by default on `pibus`."""
    shared = []

    async def begin(instance=pibus, extension=None, **settings):
        session = Marked(model, instance.new_project())
        configure(instance, session.project, **settings)
        if extension:
            (folder := session.project / ".pi" / "extensions").mkdir()
            (folder / "other.js").write_text(f"export default function (pi) {{ {extension} }}")
        session.tab = await open_tab(instance, cwd=session.project)
        if instance is pibus:
            shared.append(session)
        return session

    yield begin
    for session in shared:  # or its next summary would reach the next test's model
        pibus.http.post("/api/agents/stop", json={"file": session.tab.file})
