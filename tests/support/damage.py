"""What a power cut does to files."""

from contextlib import suppress

import psutil

from tests.support.waiting import until_sync


def zero_tail(path, size=100):
    data, mode = path.read_bytes(), path.stat().st_mode
    path.chmod(0o600)  # git's objects are read-only
    path.write_bytes(data[:-size].ljust(len(data), b"\0"))
    path.chmod(mode)


def stored_files(pibus):
    """Every file that pibus keeps, but for deleted sessions and uploads, which are the user's."""
    files = (*pibus.home.rglob("*"), *(pibus.sessions / ".pibus").rglob("*"))
    return [
        f for f in files if f.is_file() and f.suffix != ".jsonl" and "uploads.v1" not in f.parts
    ]


def cut_power(pibus, sparing=()):
    """Kill every process at once, so that none tidies up."""
    processes = set(pibus.processes()) - set(sparing)
    for step in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                step(process)
    pibus.process.wait()
    until_sync(lambda: not processes.intersection(pibus.processes()))
