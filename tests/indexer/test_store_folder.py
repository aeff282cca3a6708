"""Where pi's `sessionDir` setting puts the store."""

import json

import pytest

from pibus_runtime.service.settings import Settings
from pibus_runtime.site.store import SessionStore
from tests.indexer.files import get


@pytest.mark.parametrize(
    ("setting", "root"), [("~/all", "all"), (".pi/sessions", "agent/sessions")]
)
def test_the_store_does_not_depend_on_where_pibus_starts(tmp_path, monkeypatch, setting, root):
    (agent := tmp_path / "agent").mkdir()
    (agent / "settings.json").write_text(json.dumps({"sessionDir": setting}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(agent))
    monkeypatch.delenv("PI_CODING_AGENT_SESSION_DIR", raising=False)
    monkeypatch.chdir(agent)
    assert SessionStore(Settings()).root == tmp_path.resolve() / root


async def test_a_session_from_the_page_is_listed_whatever_folder_its_project_names(
    pibus, project, open_tab
):
    (project / ".pi").mkdir()
    (project / ".pi/settings.json").write_text(json.dumps({"sessionDir": "own-sessions"}))
    trust = {"cwd": str(project), "trusted": True}
    pibus.http.post("/api/project/trust", json=trust).raise_for_status()
    tab = await open_tab(pibus, cwd=project)
    await tab.run("One")
    first = tab.file
    await tab.data("clone")
    listed = {row["file"] for row in get(pibus, "sessions", cwd=str(project))["sessions"]}
    assert first in listed
    assert len(listed) == 2
    assert not (project / "own-sessions").exists()
