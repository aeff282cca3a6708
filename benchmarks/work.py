"""The routes, commands and panels of undo, worktrees, packages and devices, in milliseconds.

At scale 1 the repository has 3,000 files, of which a turn changes 10, and the session 300 messages.
"""

import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import uvloop
from playwright.sync_api import sync_playwright

from benchmarks.servers import wait_until_quiet
from benchmarks.snapshots import repository
from tests.page.saved import Saved
from tests.page.user import DESKTOP, User, launch
from tests.support.instance import Instance
from tests.support.model import Turn
from tests.support.tab import Tab

_FILES, _CHANGED, _TURNS = 3000, 10, 150
_ROUNDS = 3
_PANELS = {
    "changes": ".diff-line",
    "files": ".paths li",
    "tree": ".tree button",
    "context-use": ".context-chart",
    "terminal": ".xterm-rows span",
}
_ENTER_TO_SHOWN = """async (composer, selector) => {
  const started = performance.now();
  composer.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  while (!document.querySelector(`.panel ${selector}`)) await new Promise(requestAnimationFrame);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - started;
}"""


class _Times(defaultdict):
    @contextmanager
    def of(self, name):
        started = time.perf_counter()
        yield
        self[name].append((time.perf_counter() - started) * 1000)


def _git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True)


def _project(folder, scale):
    project = repository(folder / "repository", int(_FILES * scale))
    for command in (
        ["config", "user.name", "bench"],
        ["config", "user.email", "bench@example.test"],
        ["config", "gc.auto", "0"],
        ["commit", "-qm", "All"],
        ["clone", "-q", "--bare", ".", "../remote"],
        ["remote", "add", "origin", "../remote"],
    ):
        _git(project, *command)
    return project


async def _round(pibus, model, tab, cwd, changed, times):
    def ask(method, route, label="", **fields):
        given = {"params" if method in ("GET", "DELETE") else "json": fields}
        with times.of(f"{method} {route} {label}"):
            response = pibus.http.request(method, f"/api/{route}", timeout=600, **given)
        return response.raise_for_status().json()

    async def command(name, label="", **fields):
        with times.of(f"{name} {label}"):
            return await tab.data(name, **fields)

    edit = f"git ls-files part0 | head -{changed} | xargs sed -i '1i # more'"
    await tab.run(model.script(Turn(tools=[("bash", {"command": edit})]), Turn(say="Done")))
    entry = ask("GET", "project/steps", cwd=cwd, file=tab.file)["steps"][-1]["entry"]
    for scope in ("turn", "session", "uncommitted", "branch"):
        place = {"cwd": cwd, "scope": scope, "file": tab.file, "entry": entry}
        path = ask("GET", "project/changes", scope, **place)["files"][0]["path"]
        ask("GET", "project/diff", scope, **place, path=path)
    await command("restore_files", "preview", entryId=entry, preview=True)
    await command("restore_files", entryId=entry, extent="only")
    await command("restore_files", entryId=entry, extent="again")
    await command("revert_change", path=path)
    for name in ("draft_commit_message", "generate_name", "get_instructions", "reload"):
        await command(name)
    version = ask("GET", "project/file", cwd=cwd, path=path)["version"]
    ask("PUT", "project/file", cwd=cwd, path=path, content="By hand\n", version=version)
    assert ask("POST", "project/commit", cwd=cwd, message="More")["ok"]
    assert ask("POST", "project/push", cwd=cwd)["ok"]

    tree = ask("POST", "project/worktrees", cwd=cwd)["path"]
    _git(tree, "commit", "-qm", "Task", "--allow-empty")
    ask("GET", "project/worktrees/losses", cwd=tree)
    assert ask("POST", "project/worktrees/merge", cwd=tree)["ok"]
    ask("DELETE", "project/worktrees", cwd=cwd, path=tree)

    for route in ("project/checkout", "project/worktrees", "packages", "mcp", "terminals"):
        ask("GET", route, cwd=cwd)
    for route in ("devices", "channels", "preferences", "link", "attention"):
        ask("GET", route)
    ask("POST", "devices/pair")
    ask("DELETE", "terminals", id=ask("POST", "terminals", cwd=cwd, columns=80, rows=24)["id"])


async def _rounds(pibus, model, file, project, changed, times):
    tab = await Tab(pibus, file=file).connect()
    await tab.run(model.script(Turn(say="Ready")))
    for _ in range(_ROUNDS):
        wait_until_quiet(pibus)
        await _round(pibus, model, tab, str(project), changed, times)
    await tab.drop()


def _panels(user, times):
    for name, selector in [*_PANELS.items()] * _ROUNDS:
        user.composer.fill(f"/{name} ")
        times[f"panel {name}"].append(user.composer.evaluate(_ENTER_TO_SHOWN, selector))
        user.button("Close the panel").click()


def measure(folder, model, scale):
    project, times = _project(folder, scale), _Times(list)
    with Instance(folder / "pibus", model) as pibus:
        saved = Saved(pibus, project)
        for n in range(int(_TURNS * scale)):
            saved.turn(f"Look at step {n}.", "It reads each line once. " * 20)
        file = saved.write()
        trust = {"cwd": str(project), "trusted": True}
        pibus.http.post("/api/project/trust", json=trust).raise_for_status()
        uvloop.run(_rounds(pibus, model, file, project, int(_CHANGED * scale), times))
        (project / "new.py").write_text("value = 1\n")
        with sync_playwright() as playwright:
            user = User(launch(playwright).new_context(**DESKTOP), pibus).sign_in().open(file)
            wait_until_quiet(pibus)
            _panels(user, times)
    return {name: statistics.median(each) for name, each in times.items()}
