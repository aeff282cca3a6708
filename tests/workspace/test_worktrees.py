"""Worktrees and commits through a running pibus."""

import asyncio
from pathlib import Path

from tests.support.model import Gate, Turn
from tests.support.waiting import until
from tests.workspace.helpers import repository, write

EXTENSION = "export default (pi) => pi.registerCommand('own', { handler() {} });"


def get(pibus, route, **params):
    return pibus.http.get(f"/api/{route}", params=params).raise_for_status().json()


def post(pibus, route, **body):
    return pibus.http.post(f"/api/project/{route}", json=body).raise_for_status().json()


async def test_a_worktree_shares_its_projects_trust_lists_and_costs(
    pibus, project, model, open_tab
):
    cwd = str(repository(project, {".pi/extensions/own.ts": EXTENSION}))
    ran = await asyncio.to_thread(pibus.run, "run", "--cwd", cwd, "--worktree", "A/b", "zqtask")
    assert (ran.returncode, ran.stdout.strip()) == (0, "Echo: zqtask"), ran.stderr
    path = f"{cwd}.worktrees/a-b"
    trees = get(pibus, "project/worktrees", cwd=cwd)["worktrees"]
    assert [(each["path"], each["branch"]) for each in trees] == [(cwd, "main"), (path, "a-b")]
    [row] = await until(lambda: get(pibus, "sessions", cwd=cwd)["sessions"])
    tab = await open_tab(pibus, file=row["file"])

    async def has_the_extension():
        await tab.data("set_session_name", name="Task")  # so that an agent answers
        return "own" in [each["name"] for each in (await tab.data("get_commands"))["commands"]]

    assert not await has_the_extension()
    for trusted in (True, False):
        post(pibus, "trust", cwd=cwd, trusted=trusted)
        merged = pibus.http.post("/api/project/worktrees/merge", json={"cwd": path}).json()
        assert merged.get("cause") == (None if trusted else "untrusted")
        assert await has_the_extension() is trusted
        assert get(pibus, "project/trust", cwd=path)["decidedFor"] == cwd

    gate = Gate(at=1)
    await tab.data("prompt", message=model.script(Turn(words=3, gate=gate)))
    await until(gate.reached)
    refused = pibus.http.delete("/api/project/worktrees", params={"path": path, "force": True})
    assert (refused.status_code, refused.json()["cause"]) == (409, "agent_in_folder")
    post(pibus, "trust", cwd=cwd, trusted=True)
    refused = pibus.http.post("/api/project/worktrees/merge", json={"cwd": path})
    assert refused.json()["cause"] == "agent_in_folder"
    second = await asyncio.to_thread(pibus.run, "run", "--cwd", path, "Me too")
    assert "--worktree" in second.stderr
    assert "Another agent" not in ran.stderr
    gate.release()
    await until(
        lambda: pibus.http.delete("/api/project/worktrees", params={"path": path}).is_success
    )
    assert not Path(path).exists()
    assert path not in [agent["cwd"] for agent in get(pibus, "agents")["agents"]]

    assert (row["cwd"], row["project"]) == (path, cwd)
    [listed] = [each for each in get(pibus, "projects")["projects"] if each["cwd"].startswith(cwd)]
    assert (listed["cwd"], listed["worktrees"]) == (cwd, [path])
    assert {hit["file"] for hit in get(pibus, "search", q="zqtask", cwd=cwd)["hits"]} == {tab.file}
    assert list(get(pibus, "usage", cwd=cwd)["projects"]) == [cwd]
    assert "Echo: zqtask" in str(get(pibus, "session", file=tab.file)["entries"])


async def test_the_model_drafts_a_message_from_the_chosen_files(pibus, project, model, open_tab):
    write(repository(project, {"a.txt": "old\n"}), {"a.txt": "new\n", "b.txt": "unchosen\n"})
    tab = await open_tab(pibus, cwd=project)
    drafted = await tab.data("draft_commit_message", paths=["a.txt"])
    [request] = model.requests
    assert drafted["message"] == request.sent.strip()
    assert "Start\n\nmodified: a.txt\n-old\n+new" in request.user_texts[0]
    assert "unchosen" not in str(request.messages)
    await tab.run("Hello")
    assert model.requests[-1].user_texts == ["Hello"]
    await until(lambda: get(pibus, "usage", cwd=project)["total"]["requests"] == 2)
