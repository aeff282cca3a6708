"""The `pibus` command, its supervisor and first-run set-up."""

import sys
from importlib import import_module


def import_without(library: str, *optional: str) -> None:
    """Import a library as if modules that it can do without were not installed."""
    hidden = [name for name in optional if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes importing fail
    try:
        import_module(library)
    finally:
        for name in hidden:
            del sys.modules[name]


# For features that pibus does not use, these would cost each process 70 ms and several megabytes.
import_without("structlog", "rich", "greenlet")
