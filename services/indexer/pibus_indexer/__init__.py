"""The indexer: follows pi's session files into SQLite."""

import structlog

from pibus_runtime.service.process_log import log

# For the modules here that still log through structlog.
structlog.configure(
    processors=[lambda _, __, fields: ((fields.pop("event"),), dict(fields))],
    logger_factory=lambda: log,
    wrapper_class=structlog.BoundLogger,
)
