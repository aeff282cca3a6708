"""Prometheus metrics. Declare one at module level, beside the code that it measures.

    _WAITS = Histogram("pibus_compaction_wait_seconds", "How long a run waited for a summary.")
    _WAITS.observe(seconds)

A label's value is one of a few words, never a session's key or a user's text.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import cast

import prometheus_client
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from pibus_proto.api.metrics_api import Family, MetricKind, Readings, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BOUNDS_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)
_registry = CollectorRegistry()
prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

Counter = partial(prometheus_client.Counter, registry=_registry)
Histogram = partial(prometheus_client.Histogram, registry=_registry, buckets=_BOUNDS_SECONDS)


class Gauge:
    """Read only when scraped. With `label`, `read` gives a number for each of its values."""

    def __init__(
        self, name: str, text: str, read: Callable[[], float | Mapping[str, float]], label: str = ""
    ) -> None:
        self._family = partial(GaugeMetricFamily, name, text, labels=[label] if label else [])
        self._read = read
        _registry.register(self)

    def collect(self) -> Iterable[Metric]:
        family, found = self._family(), self._read()
        for label, value in found.items() if isinstance(found, Mapping) else [("", float(found))]:
            family.add_metric([label], value)
        return [family]


def read() -> Readings:
    """The metrics of this process."""

    def family(metric: Metric) -> Family:
        samples = [Sample(each.name, each.labels, each.value) for each in metric.samples]
        return Family(metric.name, cast(MetricKind, metric.type), metric.documentation, samples)

    return Readings([*map(family, _registry.collect())])


def render(services: Iterable[tuple[Mapping[str, str], Readings]]) -> bytes:
    """Prometheus's text format. Each service's readings come with the labels that name it."""
    merged: dict[str, Metric] = {}
    for labels, readings in services:
        for family in readings.families:
            metric = merged.setdefault(family.name, Metric(family.name, family.help, family.kind))
            for sample in family.samples:
                metric.add_sample(sample.name, {**labels, **sample.labels}, sample.value)
    return generate_latest(SimpleNamespace(collect=merged.values))
