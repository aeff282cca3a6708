"""How many tabs watch each session, as the gateways report it."""

import time

from pibus_proto.api.runner_api import Presence


class Tabs:
    def __init__(self, expiry_seconds: float) -> None:
        self._expiry_seconds = expiry_seconds
        self._reports: dict[str, tuple[float, dict[str, int]]] = {}

    def report(self, presence: Presence) -> None:
        self._reports[presence.gateway] = time.monotonic() + self._expiry_seconds, presence.tabs

    def count(self, key: str) -> int:
        """A gateway that has stopped reporting is dead, and its tabs no longer count."""
        now = time.monotonic()
        self._reports = {name: each for name, each in self._reports.items() if each[0] > now}
        return sum(tabs.get(key, 0) for _, tabs in self._reports.values())
