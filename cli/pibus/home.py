"""An instance's home: its token, its lock, and the record of what runs."""

import fcntl
import os
import secrets
import stat

import msgspec

from pibus.errors import Failure
from pibus_runtime.private_files import write_private
from pibus_runtime.service.settings import Settings


class ServiceState(msgspec.Struct):
    name: str
    pid: int | None = None
    ready: bool = False
    restarts: int = 0


class SupervisorState(msgspec.Struct):
    """One life of a supervisor. Each of its children has `id` in its environment."""

    id: str
    pid: int
    url: str | None
    """None on a machine that has joined another's bus, and so has no gateway."""
    own_token: bool
    """The token is the home's, not one from AUTH_TOKEN."""
    site: str
    bus: dict[str, str] = {}
    """The variables by which its services reach NATS. They hold a credential."""
    services: list[ServiceState] = []
    can_restart: bool = False
    """Whether it takes the signal of `pibus restart`, which would end one that does not."""
    tls: tuple[str, str] | None = None
    """With https: the address that the gateway listens on here, and its certificate's file."""

    @property
    def whereabouts(self) -> str:
        return f"{f'at {self.url}' if self.url else 'joined to a bus'} (pid {self.pid})"


class Home:
    def __init__(self, settings: Settings) -> None:
        self.path = settings.home
        self._token = self.path / "token"
        self._run = self.path / "run.v1.json"
        self._lock = self.path / "lock"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = self.path.stat()
            if status.st_mode & stat.S_ISVTX:
                raise Failure(
                    f"PIBUS_HOME: {self.path} is shared by all users. Name a folder in it."
                )
            if status.st_uid == os.geteuid():  # a mounted volume may be another's to set
                self.path.chmod(0o700)
        except OSError as error:
            raise Failure(f"PIBUS_HOME: {self.path} cannot be used: {error.strerror}.") from None

    def claim(self) -> None:
        """Hold the home until this process ends, however it ends."""
        self.create()
        lock = os.open(self._lock, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            run = self.last_run()
            where = f" {run.whereabouts}" if run else ""
            raise Failure(
                f"pibus is already running on {self.path}{where}. "
                "For a second instance, set PIBUS_HOME to another folder."
            ) from None

    def running(self) -> SupervisorState | None:
        """Not for the supervisor itself: closing the file would give up its lock."""
        try:
            with self._lock.open("r+") as lock:
                os.lockf(lock.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return self.last_run()
        except FileNotFoundError:
            return None
        return None

    def last_run(self) -> SupervisorState | None:
        try:
            return msgspec.json.decode(self._run.read_bytes(), type=SupervisorState)
        except (FileNotFoundError, msgspec.DecodeError):
            return None  # only a power cut tears the file, and no process outlives one

    def record(self, run: SupervisorState) -> None:
        write_private(self._run, msgspec.json.encode(run))

    def token(self) -> str:
        try:
            token = self._token.read_text("utf-8-sig").strip()
            # What a power cut leaves of a token is short enough to guess.
            return token if token and not token.endswith("\0") else self.replace_token()
        except FileNotFoundError:
            return self.replace_token()
        except UnicodeDecodeError:
            raise Failure(f"{self._token} is not UTF-8. Run `pibus token --replace`.") from None

    def replace_token(self) -> str:
        self.create()
        token = secrets.token_urlsafe(32)
        write_private(self._token, f"{token}\n".encode(), sync=True)
        return token
