"""Every route and command that the other benchmarks leave out, in milliseconds."""

import statistics
import subprocess
import time

import uvloop

from tests.support.tab import Tab

_PROJECT_FILES = 20_000


def _median(work, times=5):
    def timed():
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return statistics.median(timed() for _ in range(times))


def _repository(folder):
    for n in range(_PROJECT_FILES):
        file = folder / f"package{n // 100}" / f"module{n}.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"value = {n}\n" * 20)
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.test", "-c", "gc.auto=0"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *step], cwd=folder, check=True)
    (folder / "package0/module0.py").write_text("value = 'changed'\n")
    return str(folder)


def _http(pibus, store):
    cwd, file = _repository(pibus.new_project()), str(store.files[0])
    changed = {"cwd": cwd, "path": "package0/module0.py"}
    reads = {
        "/": {},
        "/readyz": {},
        "/metrics": {},
        "/api/agents": {},
        "/api/attention": {},
        "/api/config": {},
        "/api/draft": {"file": file},
        "/api/export": {"file": file},
        "/api/folders": {"path": cwd},
        "/api/project/changes": {"cwd": cwd},
        "/api/project/diff": changed,
        "/api/project/file": changed,
        "/api/project/find": {"cwd": cwd, "q": "mod1234"},
        "/api/project/folder": {"cwd": cwd},
        "/api/project/trust": {"cwd": cwd},
        "/api/providers": {},
        "/api/session/export": {"file": str(store.large), "format": "markdown"},
        "/api/sites": {},
        "/api/trash": {},
        "/api/validate-dir": {"path": cwd},
    }

    def ask(method, route, **options):
        return pibus.http.request(method, route, **options).raise_for_status()

    def delete_and_restore():
        item = ask("DELETE", "/api/session", params={"file": file}).json()
        ask("POST", "/api/trash/restore", json={"id": item["id"]})

    figures = {
        f"GET {route}": _median(lambda r=route, q=query: ask("GET", r, params=q))
        for route, query in reads.items()
    }
    for route, body in {"mark": {"pinned": True}, "rename": {"name": "New"}}.items():
        figures[f"POST /api/session/{route}"] = _median(
            lambda r=route, b=body: ask("POST", f"/api/session/{r}", json={"file": file} | b)
        )
    return figures | {"delete and restore": _median(delete_and_restore)}


async def _socket(pibus, name, file):
    figures, tab = {}, Tab(pibus, file=file, history=False)

    async def timed(label, work):
        started = time.perf_counter()
        await work
        figures[f"{label}, {name} session"] = (time.perf_counter() - started) * 1000

    await timed("connect", tab.connect())
    await timed("get_state without pi", tab.data("get_state"))
    await timed("first command", tab.data("get_session_stats"))
    await timed("bash", tab.data("bash", command="true"))
    await timed("set_thinking_level", tab.data("set_thinking_level", level="low"))
    await timed("get_available_models", tab.data("get_available_models"))
    await timed("clone", tab.data("clone"))
    await tab.drop()
    return figures


def _shell(pibus):
    def run(words):
        done = pibus.run(*words)
        assert done.returncode == 0, done.stdout + done.stderr

    lines = ["--version", "status", "sessions", "search quillwort", "diagnostics", "run hello"]
    return {f"pibus {line}": _median(lambda line=line: run(line.split()), 3) for line in lines}


def measure(pibus, store):
    figures = _http(pibus, store) | _shell(pibus)
    for name, file in {"usual": store.files[1], "large": store.large}.items():
        figures |= uvloop.run(_socket(pibus, name, file))
    return figures
