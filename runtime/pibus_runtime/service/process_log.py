"""Process logs: readable on a terminal, JSON elsewhere. They carry keys, never content.

log.warning("a push was given up", status=403)
"""

import json
import logging
import sys
from collections.abc import MutableMapping
from datetime import UTC, datetime
from typing import Any


class _WithFields(logging.LoggerAdapter[logging.Logger]):
    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        return msg, {"exc_info": kwargs.pop("exc_info", None), "extra": {"fields": kwargs}}


log = _WithFields(logging.getLogger("pibus"))


class Formatter(logging.Formatter):
    def __init__(self, service: str, readable: bool) -> None:
        super().__init__()
        self._service = service
        self._readable = readable

    def format(self, record: logging.LogRecord) -> str:
        time = f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        level, event = record.levelname.lower(), record.getMessage()
        fields = {"service": self._service, **getattr(record, "fields", {})}
        trace = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        if self._readable:
            pairs = " ".join(f"{name}={value!r}" for name, value in fields.items())
            return "\n".join([f"{time} {level:<7} {event:<30} {pairs}", *trace.values()])
        head = {"event": event, "level": level, "timestamp": time}
        return json.dumps(head | fields | trace, default=repr)


def configure(service: str, level: str) -> None:
    """Send our messages and the libraries' to standard error in one format."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(service, readable=sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
