"""Each site's projects as they last were, so that the list has them while the site is away."""

import asyncio

import msgspec

from pibus_gateway.routing.sites import REMEMBERED_SECONDS, Sites
from pibus_proto import subjects
from pibus_proto.api import index_api as api
from pibus_proto.api.methods import Empty
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message, encode
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, Bus
from pibus_runtime.service.process_log import log
from pibus_runtime.site.indexers import Indexers

_MOST_PROJECTS = 500  # the newest; a bucket's value is bounded
_PACE_SECONDS = 3.0


class _OfSite(Message):
    site: str


class LastProjects:
    def __init__(self, bus: Bus, sites: Sites) -> None:
        self._bus = bus
        self._sites = sites
        self._bucket = Bucket(bus, "pibus_projects_v1", list[api.Project], REMEMBERED_SECONDS)
        self._changed = asyncio.Queue[str]()
        self._due: set[str] = set()
        sites.on_arrival.append(self._note)

    async def everywhere(self) -> bytes:
        """A `ProjectList` of all sites. Those that did not answer are in `scan.unreachable`."""
        try:
            online = await self._sites.all()
        except Refusal:
            online, live = [], encode(api.ProjectList(api.Scan("done", 0, 0), []))
        else:
            live = await Indexers(self._bus, online).projects()
        known = [site.id for site in await self._sites.known()]
        if len(online) == len(known) == 1:
            return live
        found = msgspec.json.decode(live, type=api.ProjectList)
        found.scan.unreachable += [site for site in known if site not in online]
        for site in found.scan.unreachable:
            found.projects += await self._bucket.get(site) or []
        found.projects.sort(key=lambda project: -project.updated_at)
        return encode(found)

    async def follow(self) -> None:
        """Store a site's projects when it joins and when its sessions change, until cancelled."""
        changes = subjects.notice("sessions_changed")
        await self._bus.listen(changes, _OfSite, lambda about: self._note(about.site))
        while site := await self._changed.get():
            await asyncio.sleep(_PACE_SECONDS / len(self._due))
            self._due.remove(site)
            try:
                found = await self._bus.call(api.PROJECTS, site, Empty())
                if found.scan.stage != "titles":  # else some are still missing
                    await self._bucket.put(site, found.projects[:_MOST_PROJECTS])
            except (Refusal, *BUS_ERRORS) as error:
                log.debug("a site's projects were not stored", site=site, error=repr(error))

    def _note(self, site: str) -> None:
        if site not in self._due:
            self._due.add(site)
            self._changed.put_nowait(site)
