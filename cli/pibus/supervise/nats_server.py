"""The private nats-server: on loopback, with a credential that only files of mode 0600 hold."""

import json
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from pibus.supervise.nats_mending import mend
from pibus.supervise.ports import free_port
from pibus_runtime.nats_files.blocks import stream_folders
from pibus_runtime.private_files import write_private
from pibus_runtime.service.process_log import log

OUTSIDE_ACCESS = ("NATS_CREDS", "NATS_CA", "NATS_CERT", "NATS_KEY")
"""The `nats` client reads these too. Without NATS_URL they are meant for it, not for pibus."""

_URL = re.compile(r"nats://([0-9a-f]{48})@127\.0\.0\.1:([23]\d{4})")
_REPORT = re.compile(r"\[\d+\] \[(\w+)\] ?(.*)")
_SHORT_LIVED = ("KV_pibus_members_v1", "KV_pibus_leases_v1")
"""These name processes, none of which outlives its supervisor."""
_FULL_BYTES, _ROOM_BYTES = 2**20, 32 * 2**20


class PrivateServer:
    name = "nats"
    reports_on_stderr = True

    def __init__(self, program: Path, home: Path, environ: dict[str, str]) -> None:
        """Write the configuration. Port and credential stay as they were, if they can."""
        self._program = program
        self._environ = environ
        self._config = home / "nats.conf"
        self.store = home / "nats"
        self._complaint = ""
        self._was_full = False
        self._witness = self.store / "in-use.v1"
        """Goes with the store if that is deleted. The server would write on to unlinked files."""
        for stream in stream_folders(self.store):
            if stream.name in _SHORT_LIVED:
                shutil.rmtree(stream, ignore_errors=True)

        url_file = home / "nats.url"
        token, preferred = secrets.token_hex(24), 0
        with suppress(FileNotFoundError):
            if last := _URL.match(url_file.read_text(errors="replace")):
                token, preferred = last[1], int(last[2])
        self.port = free_port(preferred=preferred)
        self.url = f"nats://{token}@127.0.0.1:{self.port}"
        config = {
            "listen": f"127.0.0.1:{self.port}",
            "logtime": False,
            "authorization": {"token": token},
            "jetstream": {"store_dir": str(self.store)},
        }
        write_private(self._config, json.dumps(config, indent=2, ensure_ascii=False).encode())
        write_private(url_file, f"{self.url}\n".encode())

    def command(self) -> list[str]:
        with suppress(OSError):  # the server says what is wrong with the folder
            self.store.mkdir(mode=0o700, exist_ok=True)
            self._witness.touch()
        mend(self.store)
        return [str(self._program), "--config", str(self._config)]

    def environment(self) -> dict[str, str]:
        return self._environ

    def heard(self, line: str) -> bool:
        report = _REPORT.fullmatch(line)
        level, text = report.groups() if report else ("", line)
        if level == "INF":
            log.debug(text, service=self.name)
            if text == "Server is ready":
                self._complaint = ""
                return True
        elif text:
            self._was_full |= "no space left" in text
            (log.warning if level == "WRN" else log.error)(text, service=self.name)
            if level == "FTL" or not self._complaint or text.startswith("panic"):
                self._complaint = text
        return False

    def needs_restart(self) -> bool:
        """After its store was deleted or its disk full, a server stores nothing more."""
        try:
            free = shutil.disk_usage(self.store).free
            is_gone = not (self.store / "jetstream").exists()
        except FileNotFoundError:
            is_gone = True
        if is_gone or (free >= _ROOM_BYTES and not self._witness.exists()):
            if can_start := self._config.exists():
                log.error("the bus's store is gone, so a new one is made", folder=str(self.store))
            return can_start
        if free < _FULL_BYTES and not self._was_full:
            log.error("the disk is full; runs go on when there is room", folder=str(self.store))
        again = self._was_full and free >= _ROOM_BYTES
        self._was_full = free < _FULL_BYTES or (self._was_full and not again)
        return again

    def advice(self) -> str:
        said = f"It said: {self._complaint.rstrip('.')}. " if self._complaint else ""
        return (
            f"{said}If its store is damaged, move {self.store} away and start again: "
            "saved sessions are not kept there, but pins, drafts and undelivered messages are."
        )
