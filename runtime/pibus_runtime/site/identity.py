"""A site's id. Pins, drafts and logs are stored under it, so it has to outlast a power cut."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from pibus_proto import subjects

_FILE = "site.v1"
_ID = re.compile(rb"[\w-]+")


def index_folder(home: Path, site: str, root: Path) -> Path:
    return home / "index" / subjects.token(site, str(root))


def site_id(own: Path, home: Path) -> str:
    """The id that is kept in the folder `own`, made or mended if need be."""
    path, draft = own / _FILE, own / secrets.token_hex(6)
    if not path.exists():
        # A runner and an indexer start together: the link lets exactly one id win, whole.
        draft.write_text(draft.name)
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    with path.open("rb") as file:
        stored, written = file.read().strip(), os.fstat(file.fileno()).st_mtime_ns
    # The id is also in a file's name, which stays when contents are lost.
    copies = sorted(copy.suffix[1:] for copy in own.glob(f"{_FILE}.*"))
    if _ID.fullmatch(stored):
        site = stored.decode()
    else:
        # Even a new id is the same for all who find the damage at once.
        site = (copies or _indexed_ids(own, home) or [subjects.token(str(own), str(written))])[0]
        draft.write_text(site)
        draft.replace(path)
    if copies != [site]:
        with suppress(OSError):  # a read-only store can still be listed
            (own / f"{_FILE}.{site}").touch()
            for other in set(copies) - {site}:
                (own / f"{_FILE}.{other}").unlink()
    return site


def _indexed_ids(own: Path, home: Path) -> list[str]:
    """The ids in the home's and the trash's records under which this store has been indexed."""
    records = (*home.glob("run.*.json"), *own.glob("trash/*/*.json"))
    named = (re.findall(r'"site":"([\w-]+)"', file.read_text(errors="replace")) for file in records)
    return [site for ids in named for site in ids if index_folder(home, site, own.parent).is_dir()]
