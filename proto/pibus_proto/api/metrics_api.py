"""A service's metrics on the bus, so that one gateway can report those of every service."""

from typing import Literal

from pibus_proto.api.methods import Empty, Method
from pibus_proto.wire import Message

MetricKind = Literal["counter", "gauge", "histogram"]


class Sample(Message):
    """One line of Prometheus's text format."""

    name: str
    labels: dict[str, str]
    value: float


class Family(Message):
    name: str
    kind: MetricKind
    help: str
    samples: list[Sample]


class Readings(Message):
    families: list[Family]


METRICS = Method("service", "metrics", Empty, Readings, "service")
"""Answered by every service."""
