"""The files that still wait for each stage of the index."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Container, Sized

from pibus_proto.api.index_api import Scan, ScanProgress, Stage
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.metrics import Gauge

SOON_DONE_BYTES = 8 * 2**20
"""A query waits for a backlog this small, rather than give a partial answer."""

_NOTICE_SECONDS = 0.2


class Backlog:
    """Files with their bytes to read. The one added last comes first."""

    def __init__(self) -> None:
        self.filled = asyncio.Event()
        self.emptied = asyncio.Event()
        self.emptied.set()
        self.bytes = 0
        self.on_growth: Callable[[], None] = lambda: None
        self._sizes: OrderedDict[str, int] = OrderedDict()

    def __len__(self) -> int:
        return len(self._sizes)

    def __contains__(self, path: str) -> bool:
        return path in self._sizes

    def newest(self, but: Container[str] = ()) -> str:
        """Empty if there is none."""
        return next((path for path in reversed(self._sizes) if path not in but), "")

    def add(self, path: str, size: int) -> None:
        self.bytes += size - self._sizes.get(path, 0)
        self._sizes[path] = size
        self._sizes.move_to_end(path)
        self.emptied.clear()
        self.filled.set()
        self.on_growth()

    def discard(self, path: str) -> None:
        self.bytes -= self._sizes.pop(path, 0)
        if not self._sizes:
            self.filled.clear()
            self.emptied.set()


class Progress:
    def __init__(self, files: Sized) -> None:
        self.titles, self.counts, self.search = Backlog(), Backlog(), Backlog()
        self._files = files
        self._busy = asyncio.Event()
        self.counts.on_growth = self._busy.set
        Gauge("pibus_index_backlog_files", "Files waiting to be read.", self._waiting, "stage")

    def scan(self) -> Scan:
        total = max(len(self._files) + len(self.titles), len(self.counts))
        stages: dict[Stage, Backlog] = {"titles": self.titles, "counts": self.counts}
        for stage, backlog in stages.items():
            if backlog:
                return Scan(stage, total - len(backlog), total)
        return Scan("done", total, total)

    async def announce(self, bus: Bus, site: str) -> None:
        while await self._busy.wait():
            scan = self.scan()
            if scan.stage == "done":
                self._busy.clear()
            await bus.announce(ScanProgress(site, scan))
            await asyncio.sleep(_NOTICE_SECONDS)

    def _waiting(self) -> dict[str, int]:
        return {"titles": len(self.titles), "counts": len(self.counts), "search": len(self.search)}
