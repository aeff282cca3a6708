"""Starting, and doing nothing. Works on pibus and on pi-web-chat."""

import statistics
import time
from contextlib import suppress

import httpx

from benchmarks.indexer import usage_and_every_hit
from benchmarks.servers import Peer, cpu_seconds, memory_mb, own_processes, wait_until_quiet

_POLL_SECONDS = 0.02
_IDLE_SECONDS = 15


def _start_to_list(server, store):
    """Milliseconds from the command until every project's list is whole, with its counts."""
    expected = len(store.files) + 1
    with httpx.Client(base_url=server.url, headers=server.headers, trust_env=False) as http:

        def listed(project):
            page = http.get("/api/sessions", params={"cwd": str(project)}, timeout=600).json()
            counted = [row for row in page.get("sessions", ()) if row["messageCount"]]
            return len(counted) if page.get("scan", {}).get("stage") not in _EARLY else 0

        started = time.perf_counter()
        server.start(wait=False)
        while True:
            with suppress(httpx.TransportError):
                if listed(store.projects[0]):
                    elapsed = time.perf_counter() - started
                    if sum(map(listed, store.projects)) == expected:
                        return elapsed * 1000
            time.sleep(_POLL_SECONDS)


_EARLY = ("titles", "counts")


def idle_cpu_percent(server):
    time.sleep(2)
    wait_until_quiet(server)
    processes = own_processes(server)
    before = cpu_seconds(processes)
    time.sleep(_IDLE_SECONDS)
    return (cpu_seconds(processes) - before) / _IDLE_SECONDS * 100


def first_start(server, store):
    started = time.perf_counter()
    figures = {"first_start_to_list": _start_to_list(server, store)}
    if isinstance(server, Peer):  # which has neither usage nor a search
        return figures
    access = server.url, server.token, store
    return figures | usage_and_every_hit(*access, started, "first_start_to_")


def restart_and_idle(server, store):
    server.start()
    restarts = []
    for _ in range(3):
        wait_until_quiet(server)
        server.stop()
        restarts.append(_start_to_list(server, store))
    return {
        "restart_to_list": statistics.median(restarts),
        "idle_cpu_percent": idle_cpu_percent(server),
        "idle_memory_mb": memory_mb(own_processes(server)),
    }
