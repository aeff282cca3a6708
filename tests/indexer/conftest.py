import asyncio
import json
from contextlib import asynccontextmanager
from functools import partial

import pytest
from websockets.asyncio.client import connect

from pibus_indexer.index import open_index
from pibus_runtime.service.settings import Settings
from tests.indexer.files import Session


@pytest.fixture
def new_session(pibus, project):
    """Makes sessions of `project` in the shared instance's store."""
    return partial(Session, pibus.sessions, project)


@pytest.fixture
async def notices(pibus):
    """What `/ws/events` has sent so far."""
    received = []
    address = f"{pibus.ws_url}/events"
    async with connect(address, additional_headers=pibus.headers, proxy=None) as socket:
        await socket.send('{"type":"ping"}')
        while json.loads(await socket.recv())["type"] != "pong":
            pass

        async def read():
            async for frame in socket:
                received.append(json.loads(frame))

        reading = asyncio.create_task(read())
        yield received
        reading.cancel()


class OwnIndex:
    """An index in this process, for tests that restart it often or watch what it reads."""

    def __init__(self, folder):
        self.root, self.home = folder.resolve() / "sessions", folder / "home"
        self.root.mkdir()
        self.settings = Settings(pibus_home=str(self.home), pi_sessions_dir=str(self.root))

    def session(self, **options):
        return Session(self.root, self.root.parent, **options)

    @asynccontextmanager
    async def open(self):
        async with open_index(self.settings) as index:
            await self.catch_up(index)
            yield index

    async def catch_up(self, index):
        await index.watcher.scan()
        await index.watcher.glance()
        await index.progress.counts.emptied.wait()
        await index.search_updater.update()


@pytest.fixture
def own(tmp_path):
    return OwnIndex(tmp_path)
