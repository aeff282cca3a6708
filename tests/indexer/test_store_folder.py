"""Where pi's `sessionDir` setting puts the store."""

import asyncio
import json
import shutil
import subprocess

import pytest

from pibus_runtime.service.settings import Settings
from pibus_runtime.site.store import SessionStore
from tests.indexer.files import found, listed, post
from tests.support.programs import pi_command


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


@pytest.mark.parametrize(
    ("variable", "projects", "trusted", "users", "folder"),
    [
        ("", "", None, ".pi/sessions", "project/.pi/sessions"),
        ("", "../own", True, "~/all", "own"),
        ("", "../own", False, "~/all", "all"),
        ("", "../own", None, "~/all", "all"),
        ("here", "own", True, "~/all", "project/here"),
    ],
)
def test_a_projects_folder_is_pis(
    tmp_path, monkeypatch, variable, projects, trusted, users, folder
):
    agent, project = tmp_path / "agent", tmp_path / "project"
    for settings, chosen in ((agent, users), (project / ".pi", projects)):
        settings.mkdir(parents=True)
        (settings / "settings.json").write_text(json.dumps({"sessionDir": chosen}))
    (agent / "trust.json").write_text(json.dumps({str(tmp_path): trusted}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(agent))
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", variable)
    assert SessionStore(Settings()).folder_for(project) == tmp_path / folder
    assert SessionStore(Settings()).session_file(str(tmp_path / folder / "a.jsonl"))


@pytest.mark.parametrize("how", ["setting", "link"])
async def test_page_and_terminal_share_a_folder_outside_the_store(pibus, project, open_tab, how):
    folder = project / "own-sessions"
    if how == "link":
        folder.mkdir()
        (pibus.sessions / f"-{str(project).replace('/', '-')}--").symlink_to(folder)
    else:
        (project / ".pi").mkdir()
        (project / ".pi/settings.json").write_text(json.dumps({"sessionDir": folder.name}))
        post(pibus, "project/trust", cwd=str(project), trusted=True)
    options = {"cwd": project, "env": pibus.env, "stdin": subprocess.DEVNULL}
    terminal = await asyncio.create_subprocess_exec(*pi_command(), "-p", "In a terminal", **options)
    await terminal.wait()
    assert listed(pibus, project, "title") == ["In a terminal"]
    tab = await open_tab(pibus, cwd=project)
    await tab.run("One")
    await tab.data("clone")
    files = set(listed(pibus, project))
    assert len(files) == 3
    assert files == set(map(str, folder.iterdir()))
    assert len(found(pibus, "In a terminal", cwd=project, words=True)) >= 1

    item = pibus.http.delete("/api/session", params={"file": (file := min(files))}).json()
    assert post(pibus, "trash/restore", id=item["id"])["file"] == file
    (folder / "deeper").mkdir()
    for beside in (project / "beside.jsonl", folder / "deeper/a.jsonl"):
        shutil.copy(file, beside)
        assert pibus.http.get("/api/session", params={"file": str(beside)}).status_code == 403
