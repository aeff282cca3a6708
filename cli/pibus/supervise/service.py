"""A service's process. The supervisor runs this module with `ROLE [PI COMMAND ...]`.

Everything imported here is paid for four times, in start-up time and in memory.
"""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import cast

from pibus_proto import subjects
from pibus_runtime.service import process as runtime
from pibus_runtime.service import process_log
from pibus_runtime.service.members import Member, Role
from pibus_runtime.service.process_log import log
from pibus_runtime.service.settings import SettingError, Settings, load


def run(role: Role, settings: Settings, pi: list[str], reports: int | None = None) -> None:
    """Serve until stopped. Once the bus lists the service, write a line to `reports`."""
    gc.disable()  # collecting while importing finds nothing, and takes a tenth of the time
    serve = import_module(f"pibus_{role}.service").serve
    gc.freeze()
    gc.enable()

    async def serve_and_report(service: runtime.Service) -> None:
        def listed(member: Member) -> None:
            if reports is not None and member.id == service.id:
                with suppress(BrokenPipeError):  # the supervisor is gone, which stops us too
                    os.write(reports, b"ready\n")

        await service.bus.listen(subjects.MEMBERS, Member, listed)
        await (serve(service, pi) if role == "runner" else serve(service))

    runtime.run(role, settings, serve_and_report)


def _supervised(role: Role, pi: list[str]) -> int:
    # The supervisor takes the pipe's closing for our end, so no child of ours may inherit it.
    reports = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    settings = load(os.environ)
    process_log.configure(role, settings.pibus_log_level)
    try:
        run(role, settings, pi, reports)
    except SettingError as error:
        log.error(str(error))
        return os.EX_CONFIG
    except Exception:
        log.exception("crashed")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_supervised(cast(Role, sys.argv[1]), sys.argv[2:]))
