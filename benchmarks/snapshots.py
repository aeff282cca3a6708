"""Snapshots and review, on a repository of 30,000 files at scale 1."""

import statistics
import subprocess
import time

import psutil
import uvloop
from playwright.sync_api import sync_playwright

from benchmarks.page import tasks_during
from benchmarks.servers import wait_until_quiet
from tests.page.user import DESKTOP, User, launch
from tests.support.instance import Instance
from tests.support.model import Turn
from tests.support.tab import Tab
from tests.support.waiting import until

_FILES = 30_000
_ROUNDS = 9
_DIFF_LINES = 10_000
_FIRST_SNAPSHOT_SECONDS = 600
_LINE = "def step_{n}(lines):  return [line.strip() for line in lines if line != '{word}']\n"

_CLICK_TO_DIFF = """async (button) => {
  const started = performance.now();
  button.click();
  const shown = () =>
    document.querySelector(".diff-line")?.checkVisibility({ visibilityProperty: true });
  while (!shown()) await new Promise(requestAnimationFrame);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - started;
}"""
_SCROLL = """async (list) => {
  for (let frame = 0; frame < 300; frame++) {
    list.scrollTop += frame % 50 ? 200 : list.scrollHeight / 10;
    await new Promise(requestAnimationFrame);
  }
}"""


def repository(folder, files):
    """Twenty files to a folder, as in the Linux kernel, and an ignored folder of packages."""
    for n in range(files):
        file = folder / f"part{n // 1000}/module{n // 20}/file{n}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(_LINE.format(n=n, word="") * 20)
    (folder / "node_modules/package").mkdir(parents=True)
    (folder / ".gitignore").write_text("node_modules/\n*.pyc\n")
    for command in (["init", "-q"], ["-c", "core.bigFileThreshold=1", "add", "."]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def _bash(model, command):
    return model.script(Turn(tools=[("bash", {"command": command})]), Turn(say="Done"))


async def _first_word(tab, model):
    started, seen = time.monotonic(), len(tab.records)
    await tab.send("prompt", message=model.script(Turn(words=3, rate=50)))
    await tab.until(lambda: any(r["type"] == "message_update" for r in tab.records[seen:]))
    ms = (time.monotonic() - started) * 1000
    await tab.until(lambda: any(r["type"] == "agent_settled" for r in tab.records[seen:]))
    return ms


async def _around_a_tool(tab, model, project, n):
    """The model writes its call at once, so nothing of the snapshot is hidden behind it."""
    (project / "by-hand").write_text(str(n))
    await tab.run(prompt := _bash(model, f"echo {n} >> changed.py"))
    settled = time.monotonic()
    call, answer = model.requests_for(prompt)
    wrote = (project / "changed.py").stat().st_mtime - time.time() + time.monotonic()
    return (wrote - call.ended_at) * 1000, (settled - answer.ended_at) * 1000


async def _turns(pibus, model, project):
    empty = pibus.new_project()
    small, large = [await Tab(pibus, cwd=cwd).connect() for cwd in (empty, project)]
    figures = {}
    for tab, where in ((small, "empty folder"), (large, "repository")):
        await tab.data("set_approval", enabled=False)  # starts its pi
        wait_until_quiet(pibus)
        figures[f"first word of the first turn, {where}"] = await _first_word(tab, model)
    started, vaults = time.monotonic(), pibus.sessions / ".pibus/snapshots.v1"
    await until(lambda: list(vaults.glob("*/latest")), _FIRST_SNAPSHOT_SECONDS)
    figures["first snapshot, in the background (s)"] = time.monotonic() - started
    for tab, cwd, where in ((small, empty, "empty folder"), (large, project, "repository")):
        words = [await _first_word(tab, model) for _ in range(_ROUNDS)]
        runner = psutil.Process(pibus.pid("runner"))
        spent = sum(runner.cpu_times()[:4])
        turns = [await _around_a_tool(tab, model, cwd, n) for n in range(_ROUNDS)]
        spent = sum(runner.cpu_times()[:4]) - spent
        before, after = map(statistics.median, zip(*turns, strict=True))
        figures |= {
            f"first word, {where}": statistics.median(words),
            f"call to its tool's first write, {where}": before,
            f"last word to settled, {where}": after,
            f"runner's and git's CPU a turn, {where}": spent / _ROUNDS * 1000,
        }
        await tab.drop()
    return figures, large.file


def _review(user, model, project):
    page, times = user.page, []
    for _ in range(5):
        times.append(page.locator("button.changed-file").last.evaluate(_CLICK_TO_DIFF))
        user.button("Close the panel").click()
    for name, word in (("long.py", "old"), ("next", "new")):
        lines = (_LINE.format(n=n, word=word * (n % 4 > 1)) for n in range(_DIFF_LINES * 2 // 3))
        (project / name).write_text("".join(lines))
    user.send(_bash(model, "cp next long.py"))
    user.button("long.py").wait_for()
    long = user.button("long.py").evaluate(_CLICK_TO_DIFF)
    figures = {
        "a turn's changes open, first click": times[0],
        "a turn's changes open, again": statistics.median(times[1:]),
        "a diff of 10,000 lines opens": long,
    }
    for view in ("unified", "side by side"):
        tasks = tasks_during(user, lambda: page.locator(".review").evaluate(_SCROLL))
        figures[f"scrolling it {view}, longest task"] = max(t.get("dur", 0) for t in tasks) / 1000
        figures[f"the same in processor time, {view}"] = max(t.get("tdur", 0) for t in tasks) / 1000
        user.button("Side by side").click()
        page.locator(".review").evaluate("(list) => list.scrollTo(0, 0)")
    return figures


def measure(folder, model, scale):
    project = repository(folder / "repository", int(_FILES * scale))
    with Instance(folder / "pibus", model) as pibus:
        figures, file = uvloop.run(_turns(pibus, model, project))
        with sync_playwright() as playwright:
            user = User(launch(playwright).new_context(**DESKTOP), pibus).sign_in().open(file)
            wait_until_quiet(pibus)
            return figures | _review(user, model, project)
