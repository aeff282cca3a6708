"""Real, interactive pi in a pseudo-terminal."""

import fcntl
import os
import re
import struct
import subprocess
import termios
import threading
from contextlib import suppress

from tests.support.programs import pi_command
from tests.support.waiting import until

_CONTROL = re.compile(rb"\x1b\[[0-9;:<=>?]*[ -/]*[@-~]|\x1b[\]_P].*?(?:\a|\x1b\\)")


class PiTerminal:
    def __init__(self, pibus, cwd, *arguments, command=None):
        self._keyboard, screen = os.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        self.process = subprocess.Popen(
            [*(command or pi_command()), *map(str, arguments)],
            cwd=cwd,
            env=pibus.env | {"TERM": "xterm-256color"},
            stdin=screen,
            stdout=screen,
            stderr=screen,
            start_new_session=True,
        )
        os.close(screen)
        self._output = bytearray()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def text(self):
        """All that has been drawn since `forget`, without control sequences."""
        return _CONTROL.sub(b"", bytes(self._output)).decode(errors="replace")

    def forget(self):
        self._output.clear()

    async def shows(self, text):
        try:
            await until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in the terminal:\n{self.text[-3000:]}") from None

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def type(self, text, key="\r"):
        """As a paste, which starts no completion."""
        self.press(f"\x1b[200~{text}\x1b[201~{key}")

    def hang_up(self):
        """As when its window is closed."""
        if self.process.poll() is None:
            self.process.send_signal(1)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._keyboard, 2**16):
                self._output += data
        os.close(self._keyboard)
