"""Undo and review on the real parts."""

import os
import signal

from tests.support.model import Gate, Turn
from tests.support.waiting import until
from tests.workspace.helpers import git, repository, write


def bash(model, command, **then):
    return model.script(Turn(tools=[("bash", {"command": command})]), Turn(say="Done", **then))


def read(project):
    return {path.name: path.read_text() for path in project.iterdir() if path.is_file()}


def look(pibus, tab, project, what, **query):
    query |= {"cwd": str(project), "file": tab.file}
    return pibus.http.get(f"/api/project/{what}", params=query).raise_for_status().json()


async def entries(tab, kind):
    listed = (await tab.data("get_entries"))["entries"]
    return [
        e["id"] for e in listed if kind in (e.get("customType"), e.get("message", {}).get("role"))
    ]


async def test_turns_are_undone_and_redone_and_the_model_is_told(pibus, project, model, open_tab):
    write(project, {"a": "1\n", "gone": "g\n"})
    tab = await open_tab(pibus, cwd=project)
    await tab.run("No tool")
    assert look(pibus, tab, project, "steps")["steps"] == []
    await tab.run(bash(model, "echo 2 >> a; rm gone"))
    await tab.run(bash(model, "echo b > b"))
    _, first, second = await entries(tab, "user")
    steps = look(pibus, tab, project, "steps")["steps"]
    assert [(s["entry"], s["paths"], s["added"], s["removed"]) for s in steps] == [
        (first, ["a", "gone"], 1, 1),
        (second, ["b"], 1, 0),
    ]
    write(project, {"mine": "m\n", "b": "by hand\n"})
    edited = read(project)
    preview = await tab.data("restore_files", entryId=first, preview=True)
    assert ([f["path"] for f in preview["files"]], preview["conflicts"]) == (
        ["a", "b", "gone"],
        ["b"],
    )
    refused = await tab.ask("restore_files", entryId=first)
    assert (refused["code"], refused["about"], read(project)) == ("conflict", "b", edited)
    await tab.data("restore_files", entryId=first, force=True)
    assert read(project) == {"a": "1\n", "gone": "g\n", "mine": "m\n"}
    (note,) = await entries(tab, "pibus-restore")
    await tab.data("restore_files", entryId=note)
    assert read(project) == edited
    await tab.data("restore_files", entryId=first, extent="only")
    assert read(project) == edited | {"a": "1\n", "gone": "g\n"}
    await tab.run("Go on")
    assert "put these files back" in model.requests[-1].user_texts[-2]
    assert "a\ngone" in model.requests[-1].user_texts[-2]
    assert (await tab.ask("restore_files", entryId="none"))["cause"] == "no_entry"


async def test_each_branch_and_fork_has_its_files(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.run(bash(model, "echo 1 > a"))
    await tab.run(bash(model, "echo left > a; touch left"))
    (first, second), left = await entries(tab, "user"), (await entries(tab, "assistant"))[-1]
    await tab.data("navigate_tree", entryId=second, files=True)
    assert read(project) == {"a": "1\n"}
    await tab.run(bash(model, "echo right > a"))
    right = (await entries(tab, "assistant"))[-1]
    await tab.data("navigate_tree", entryId=left, files=True)
    assert read(project) == {"a": "left\n", "left": ""}
    write(project, {"left": "mine"})
    assert (await tab.ask("navigate_tree", entryId=right, files=True))["about"] == "left"
    await tab.data("navigate_tree", entryId=right, files=True, force=True)
    assert read(project) == {"a": "right\n"}
    await tab.data("clone")
    await tab.data("restore_files", entryId=first)
    assert read(project) == {}


async def test_nothing_is_restored_under_a_turn_and_shared_turns_say_so(
    pibus, project, model, open_tab
):
    one, other = [await open_tab(pibus, cwd=project) for _ in range(2)]
    gate = Gate()
    await other.data("prompt", message=bash(model, "echo o > other", gate=gate))
    await until(gate.reached)
    assert look(pibus, other, project, "changes", scope="turn")["files"][0]["path"] == "other"
    await one.run(bash(model, "touch one"))
    (prompt,), (running,) = await entries(one, "user"), await entries(other, "user")
    assert (await one.ask("restore_files", entryId=prompt))["cause"] == "working_here"
    assert (await other.ask("restore_files", entryId=running))["cause"] == "working"
    assert (await one.data("restore_files", entryId=prompt, preview=True))["shared"]
    # A turn that dies with its pi is recorded too.
    agents = pibus.http.get("/api/agents").json()["agents"]
    os.kill(next(agent["pid"] for agent in agents if agent["file"] == other.file), signal.SIGKILL)
    (step,) = await until(lambda: look(pibus, other, project, "steps")["steps"])
    assert (step["paths"], step["doubt"]) == (["one", "other"], "shared")


async def test_a_queued_prompt_starts_a_turn_and_erasing_takes_the_snapshots(
    pibus, project, model, open_tab
):
    vaults = pibus.sessions / ".pibus/snapshots.v1"
    known = set(vaults.glob("*/git"))
    tab, gate = await open_tab(pibus, cwd=project), Gate()
    await tab.data("prompt", message=bash(model, "touch a", gate=gate))
    await until(gate.reached)
    await tab.data("follow_up", message=bash(model, "touch b"))
    gate.release()
    await tab.until(lambda: tab.of_type("agent_settled"))
    assert [s["paths"] for s in look(pibus, tab, project, "steps")["steps"]] == [["a"], ["b"]]
    (vault,) = set(vaults.glob("*/git")) - known
    item = pibus.http.delete("/api/session", params={"file": tab.file}).raise_for_status().json()
    assert vault.exists()
    pibus.http.delete("/api/trash", params={"id": item["id"]}).raise_for_status()
    assert not vault.parent.exists()


async def test_the_four_scopes_and_reverting(pibus, project, model, open_tab):
    lines = "".join(f"{n}\n" for n in range(1, 21))
    repository(project, {"long": lines, "old": "o\n" * 9, ".gitattributes": "*.bat eol=crlf\n"})
    git(project, "switch", "-c", "task")
    write(project, {"run.bat": b"committed\r\n"})
    git(project, "add", ".")
    git(project, "commit", "-m", "More")
    write(project, {"mine": "m\n", "run.bat": b"edited\r\n"})
    tab = await open_tab(pibus, cwd=project)
    await tab.run(bash(model, "git mv old new"))
    await tab.run(bash(model, "sed -i.bak -e 's/^1$/one/' -e 's/^20$/twenty/' long; rm long.bak"))

    def paths(scope):
        return sorted(f["path"] for f in look(pibus, tab, project, "changes", scope=scope)["files"])

    assert (paths("turn"), paths("session")) == (["long"], ["long", "new", "old"])
    assert paths("uncommitted") == paths("branch") == ["long", "mine", "new", "run.bat"]
    of_branch = look(pibus, tab, project, "diff", scope="branch", path="run.bat")["lines"]
    assert [(line["sign"], line["text"]) for line in of_branch] == [("+", "edited")]
    assert look(pibus, tab, project, "changes", scope="branch")["base"] == "main"
    index = (project / ".git/index").read_bytes()
    seen = look(pibus, tab, project, "diff", path="long")["version"]
    await tab.data("revert_change", path="long", hunk=1, version=seen)
    assert read(project)["long"] == lines.replace("1\n", "one\n", 1)
    assert (await tab.ask("revert_change", path="long", version=seen))["cause"] == "changed_since"
    assert (await tab.ask("revert_change", path="long", scope="turn"))["cause"] == "changed_since"
    await tab.data("revert_change", path="long", scope="turn", hunk=0)
    for path in ("mine", "new", "run.bat"):
        await tab.data("revert_change", path=path)
    assert (read(project)["long"], read(project)["old"]) == (lines, "o\n" * 9)
    assert not {"mine", "new"} & read(project).keys()
    assert (project / "run.bat").read_bytes() == b"committed\r\n"
    await tab.data("restore_files", entryId=(await entries(tab, "pibus-restore"))[2], extent="only")
    assert (read(project)["mine"], (project / ".git/index").read_bytes()) == ("m\n", index)


def test_a_file_that_changed_meanwhile_is_not_overwritten_unasked(pibus, project):
    write(project, {"a": b"1\r\n", ".git/config": ""})
    (project / "a").chmod(0o700)
    place = {"cwd": str(project), "path": "a"}
    opened = pibus.http.get("/api/project/file", params=place).json()

    def save(**more):
        body = place | {"content": "2\n", "version": opened["version"]} | more
        return pibus.http.put("/api/project/file", json=body)

    write(project, {"a": b"theirs\r\n"})
    assert (save().json()["cause"], (project / "a").read_bytes()) == (
        "changed_since",
        b"theirs\r\n",
    )
    assert save(content="3\n", version=save(force=True).json()["version"]).is_success
    assert ((project / "a").read_bytes(), (project / "a").stat().st_mode) == (b"3\r\n", 0o100700)
    assert [save(path=path, force=True).status_code for path in ("../a", ".git/config")] == [
        403
    ] * 2


async def test_what_a_codemode_script_writes_is_recorded(pibus, project, model, open_tab):
    write(project, {".pi/settings.json": '{"defaultTools": ["+codemode"]}'})
    pibus.http.post("/api/project/trust", json={"cwd": str(project), "trusted": True})
    tab = await open_tab(pibus, cwd=project)
    code = 'await tools.write({ path: "a", content: "a" })'
    await tab.run(model.script(Turn(tools=[("codemode", {"code": code})]), Turn(say="Done")))
    assert [step["paths"] for step in look(pibus, tab, project, "steps")["steps"]] == [["a"]]
