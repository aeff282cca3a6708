"""The site's snapshots: a history for each folder, beside the sessions."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from pibus_proto import subjects
from pibus_proto.api.methods import Empty
from pibus_proto.api.site_api import SessionRef
from pibus_proto.api.workspace_api import FileSteps
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runner.projects.snapshots.history import History
from pibus_runner.projects.snapshots.survey import Private
from pibus_runner.projects.snapshots.vault import Vault
from pibus_runtime.service.process_log import log
from pibus_runtime.site.store import SessionStore, agent_folder, resolve

_TRIM_SECONDS = 86_400
_FIRST_TRIM_SECONDS = 600
_HEADER_BYTES = 2**16
_FORKS_OF_FORKS = 20


class _Header(Message):
    parent_session: str = ""


class Snapshots:
    def __init__(self, store: SessionStore, home: Path, is_live: Callable[[str], bool]) -> None:
        """`home` is pibus's own. `is_live` says whether a session, by its key, may be at work."""
        self.is_live = is_live
        self._store = store
        self._root = store.snapshots
        own = (
            f"{store.own}/",
            f"{resolve(str(home))}/",
            str(resolve(f"{agent_folder()}/auth.json")),
        )
        self._own = tuple(map(os.fsencode, own))

    def ref(self, file: str, cwd: str) -> SessionRef:
        return self._store.ref(self._store.session_file(file), self._store.project(cwd))

    def of_folder(self, folder: Path) -> History:
        store = self._store
        sessions: set[str | Path] = {store.root, *store.outside_folders()}
        if store.root.is_relative_to(folder):
            sessions.update(store.root.iterdir())
        # A project that was put inside pibus's home is a project all the same.
        own = tuple(path for path in self._own if not os.fsencode(f"{folder}/").startswith(path))
        private = Private(own, frozenset(map(os.fsencode, sessions)))
        return History(Vault(self._root / subjects.token(str(folder)), folder, private))

    async def of(self, ref: SessionRef) -> History:
        history = self.of_folder(resolve(ref.cwd))
        if history.vault.home.exists() and not history.knows(ref.key):
            await self._inherit(history, Path(ref.file), _FORKS_OF_FORKS)
        return history

    async def steps(self, ref: SessionRef) -> FileSteps:
        history = await self.of(ref)
        if history.open_entry(ref.key) and not self.is_live(ref.key):
            await self.close_late(history, ref.key)
        found = history.off()
        found.steps = [step.summary for step in await asyncio.to_thread(history.steps, ref.key)]
        return found

    async def close_late(self, history: History, session: str) -> None:
        """For a turn whose end no runner saw."""
        async with history.vault.locked():
            history.doubt(session, "late")
            try:
                await history.end(session)
            except Refusal as refusal:
                log.info("a turn's changes are not recorded", cause=refusal.message)

    async def erase(self, ref: SessionRef) -> Empty:
        """A folder that has no steps holds only what a session had read in advance."""
        mine = self.of_folder(resolve(ref.cwd))
        others = (history for history in self._all() if history.vault.home != mine.vault.home)
        for history in (mine, *(history for history in others if history.knows(ref.key))):
            if history.vault.home.exists():
                async with history.vault.locked():
                    await history.erase(ref.key)
        return Empty()

    async def keep_trimmed(self) -> None:
        await asyncio.sleep(_FIRST_TRIM_SECONDS)
        while True:
            for history in self._all():
                try:
                    async with history.vault.locked():
                        if not any(map(self.is_live, history.open_sessions())):
                            await history.trim()
                except (Refusal, OSError) as error:
                    log.warning("snapshots were not trimmed", error=str(error))
            await asyncio.sleep(_TRIM_SECONDS)

    def _all(self) -> list[History]:
        """Only for what needs no look at the folder."""
        homes = (home for home in self._root.glob("*") if home.is_dir())
        return [History(Vault(home, home, Private())) for home in homes]

    async def _inherit(self, history: History, file: Path, depth: int) -> None:
        try:
            with file.open("rb") as lines:
                header = msgspec.json.decode(lines.readline(_HEADER_BYTES), type=_Header)
        except (OSError, msgspec.DecodeError):
            return
        if not header.parent_session or not depth:
            return
        parent = resolve(header.parent_session)
        if not history.knows(self._store.key(parent)):
            await self._inherit(history, parent, depth - 1)
        text = await asyncio.to_thread(file.read_bytes)
        async with history.vault.locked():
            keys = self._store.key(file), self._store.key(parent)
            await asyncio.to_thread(history.inherit, *keys, text)
