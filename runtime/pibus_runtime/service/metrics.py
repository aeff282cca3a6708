"""Prometheus metrics. Declare one at module level, beside the code that it measures.

    _WAITS = Histogram("pibus_compaction_wait_seconds", "How long a run waited for a summary.")
    _WAITS.observe(seconds)

Counting is plain arithmetic, and prometheus_client is imported only to render: most instances are
never scraped, and every process would pay for it in memory and start-up time. A label's value is
one of a few words, never a session's key or a user's text.
"""

import collections
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate

from pibus_proto.api.metrics_api import Family, MetricKind, Readings, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BOUNDS_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class _Metric:
    kind: MetricKind

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        _declared[name] = self

    def samples(self) -> Iterator[Sample]:
        raise NotImplementedError


_declared: dict[str, _Metric] = {}


class Counter(_Metric):
    """Its name has no `_total`, which is added."""

    kind = "counter"

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name, text)
        self._totals = collections.defaultdict[tuple[tuple[str, str], ...], float](float)

    def add(self, amount: float = 1, **labels: str) -> None:
        self._totals[tuple(sorted(labels.items()))] += amount

    def samples(self) -> Iterator[Sample]:
        for labels, total in self._totals.items():
            yield Sample(f"{self.name}_total", dict(labels), total)


class Gauge(_Metric):
    """Read only when scraped. With `label`, `read` gives a number for each of its values."""

    kind = "gauge"

    def __init__(
        self, name: str, text: str, read: Callable[[], float | Mapping[str, float]], label: str = ""
    ) -> None:
        super().__init__(name, text)
        self._read = read
        self._label = label

    def samples(self) -> Iterator[Sample]:
        if isinstance(found := self._read(), Mapping):
            yield from (Sample(self.name, {self._label: k}, n) for k, n in found.items())
        else:
            yield Sample(self.name, {}, float(found))


class Histogram(_Metric):
    """Of durations, from half a millisecond to two minutes."""

    kind = "histogram"

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name, text)
        self._counts = [0] * (len(_BOUNDS_SECONDS) + 1)
        self._sum = 0.0

    def observe(self, seconds: float) -> None:
        self._counts[bisect_left(_BOUNDS_SECONDS, seconds)] += 1
        self._sum += seconds

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Observe how long the block takes, unless it raises."""
        began = time.perf_counter()
        yield
        self.observe(time.perf_counter() - began)

    def samples(self) -> Iterator[Sample]:
        bounds = [*(str(float(bound)) for bound in _BOUNDS_SECONDS), "+Inf"]
        for bound, count in zip(bounds, accumulate(self._counts), strict=True):
            yield Sample(f"{self.name}_bucket", {"le": bound}, count)
        yield Sample(f"{self.name}_count", {}, sum(self._counts))
        yield Sample(f"{self.name}_sum", {}, self._sum)


def read() -> Readings:
    """The metrics of this process."""
    return Readings([Family(m.name, m.kind, m.text, [*m.samples()]) for m in _declared.values()])


def render(services: Iterable[tuple[Mapping[str, str], Readings]]) -> bytes:
    """Prometheus's text format. Each service's readings come with the labels that name it."""
    from prometheus_client import Metric, generate_latest

    merged: dict[str, Metric] = {}
    for labels, readings in services:
        for family in readings.families:
            metric = merged.setdefault(family.name, Metric(family.name, family.help, family.kind))
            for sample in family.samples:
                metric.add_sample(sample.name, {**labels, **sample.labels}, sample.value)

    class Merged:
        def collect(self) -> Iterable[Metric]:
            return merged.values()

    return generate_latest(Merged())
