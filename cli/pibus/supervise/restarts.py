"""When a process that ended is started again."""

import signal

_DELAYS = (0.0, 0.25, 0.5, 1.0, 2.0)
"""Seconds before the restart, for each failure in a row. One more failure is a crash loop."""
_STEADY_SECONDS = 30.0
_ENDED_FROM_OUTSIDE = (0, -signal.SIGKILL, -signal.SIGTERM)


class RestartPolicy:
    """A process that got ready has proved itself, unless it then crashed soon by itself."""

    def __init__(self) -> None:
        self.failures = 0

    def delay(self, code: int, ready: bool, lived_seconds: float) -> float | None:
        """How long to wait after this exit, or None to give up."""
        if ready and (code in _ENDED_FROM_OUTSIDE or lived_seconds >= _STEADY_SECONDS):
            self.failures = 0
            return 0.0
        self.failures += 1
        return _DELAYS[self.failures - 1] if self.failures <= len(_DELAYS) else None
