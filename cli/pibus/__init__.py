"""The `pibus` command, its supervisor and first-run set-up."""

import sys

# Where it can, structlog imports rich, for tracebacks that pibus does not use. That would cost each
# of the five processes 70 ms and several megabytes.
if "rich" not in sys.modules:
    sys.modules["rich"] = None  # type: ignore[assignment]  # makes importing it fail
    try:
        import structlog  # noqa: F401
    finally:
        del sys.modules["rich"]
