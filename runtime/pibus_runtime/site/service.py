"""Questions about a site's disk. Its runners and its indexer all answer, so either may be down."""

from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from pibus_proto.api import site_api
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import FileQuery, Folder, FolderQuery, SessionRef, SiteConfig
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message, decode
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.process_log import log
from pibus_runtime.service.settings import SettingError
from pibus_runtime.site.store import SessionStore, resolve

_PROBE_SECONDS = 0.5
_RESERVED_SECONDS = 30 * 86_400
_HEADER_BYTES = 2**20  # as far as pi looks


class Reservation(Message):
    """A new session's path and folder, until pi writes the file."""

    cwd: str


class _Header(Message):
    type: str = ""
    cwd: str = ""


_header = msgspec.json.Decoder(_Header)


class Site:
    def __init__(self, bus: Bus, store: SessionStore) -> None:
        self.store = store
        self.reservations = Bucket(bus, "pibus_reservations_v1", Reservation, _RESERVED_SECONDS)
        self._bus = bus

    async def serve(self) -> None:
        await self._bus.serve(site_api.LOCATE, self.store.site, self.locate)
        await self._bus.serve(site_api.CONFIG, self.store.site, self._config)
        await self._bus.serve(site_api.CHECK_FOLDER, self.store.site, self._check_folder)
        await self._bus.serve(site_api.PROBE, self.store.site, self._probe)

    async def reserve(self, cwd: Path, file: Path) -> SessionRef:
        """Make a session known before pi writes its file."""
        ref = self.store.ref(file, cwd)
        if not file.exists():
            await self.reservations.put(ref.key, Reservation(ref.cwd))
        return ref

    async def locate(self, query: FileQuery) -> SessionRef:
        """Find a session that is on disk or reserved."""
        path = self.store.session_file(query.file)
        try:
            cwd = _project_of(path)
        except OSError as error:
            reservation = await self.reservations.get(self.store.key(path))
            if reservation is None:
                raise Refusal(
                    "not_found", f"No session at {path}: {error.strerror}.", "no_session", path
                ) from None
            cwd = reservation.cwd
        return self.store.ref(path, self.store.project(cwd))

    async def _probe(self, query: FolderQuery) -> Empty:
        folder = Path(query.path)
        if folder.parent != self.store.own or not folder.exists():
            raise Refusal("not_found", f"{query.path} is not in this site's store.")
        return Empty()

    async def _config(self, _: Empty) -> SiteConfig:
        return SiteConfig(str(resolve("~")), str(self.store.default_cwd))

    async def _check_folder(self, query: FolderQuery) -> Folder:
        return Folder(str(self.store.existing_project(query.path)))


async def refuse_another_disk(bus: Bus, store: SessionStore) -> None:
    """A copied store has the original's id, and the two would answer each other's requests."""
    site = store.site
    try:
        with TemporaryDirectory(dir=store.own) as probe:
            await bus.call(site_api.PROBE, site, FolderQuery(probe), _PROBE_SECONDS)
    except OSError as error:
        log.debug("the site's disk was not compared", error=repr(error))
    except Refusal as refusal:
        if refusal.code == "not_found":
            raise SettingError(
                f"The site {site} is on the bus already, with a store other than {store.root}. "
                "Give this machine its own name with --site or PIBUS_SITE."
            ) from None


def _project_of(path: Path) -> str:
    with path.open("rb") as file:
        while file.tell() < _HEADER_BYTES and (line := file.readline(_HEADER_BYTES)):
            try:
                header = decode(_header, line.decode("utf-8-sig", "replace").encode())
            except msgspec.DecodeError:
                continue  # pi skips lines that are not JSON, also before the header
            if header.type == "session":
                return header.cwd
            break
        if file.tell() == 0:
            raise FileNotFoundError(0, "the file is empty")
    raise Refusal(
        "bad_request",
        f"{path} is not a pi session: it does not start with a header.",
        "not_a_session",
        path,
    )
