"""Ending what a killed supervisor left running.

A shell waits beside each supervisor for its pipe to close and then runs this module, which works
on macOS as on Linux. The next supervisor of the home does the same before it starts anything, so
two servers never share a store.
"""

import os
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

from pibus.home import Home, SupervisorState
from pibus_runtime.service.settings import SUPERVISED, Settings

_GRACE_SECONDS = 6.0
"""Longer than a runner takes to kill a pi that will not end."""


def sweep(run: SupervisorState) -> None:
    """The bus goes last, so that the runner can record that its runs were interrupted."""
    end(run, [service.name for service in run.services if service.name != "nats"])
    end(run, ["nats"])


def end(run: SupervisorState, names: Collection[str]) -> None:
    """Ask these processes of the run to stop, and kill those that do not."""
    pids = [service.pid for service in run.services if service.pid and service.name in names]
    processes = [process for pid in pids if (process := _child(run, pid))]
    for numbers in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                for number in numbers:
                    process.send_signal(number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (processes := list(filter(alive, processes))) and time.monotonic() < deadline:
            time.sleep(0.01)


def alive(process: psutil.Process) -> bool:
    try:
        # A zombie's other threads may still hold its files and ports.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False


def _child(run: SupervisorState, pid: int) -> psutil.Process | None:
    try:
        process = psutil.Process(pid)
        is_ours = process.environ().get(SUPERVISED) == run.id  # else the pid was reused
        return process if pid != os.getpid() and is_ours else None
    except psutil.Error:
        return None


if __name__ == "__main__":
    last = Home(Settings(pibus_home=sys.argv[1])).last_run()
    if last and last.id == sys.argv[2]:
        sweep(last)
