"""Which sites and services are on the bus, and which site a request is for."""

import asyncio
from collections.abc import Callable

from pibus_proto import subjects
from pibus_proto.api import site_api
from pibus_proto.api.methods import Method, Reply, Request
from pibus_proto.api.site_api import FileQuery, FolderQuery, SessionRef
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import BUS_ERRORS, RESTART_SECONDS, Bus
from pibus_runtime.retry import retry
from pibus_runtime.service.members import Member, Role, members
from pibus_runtime.service.process_log import log
from pibus_runtime.tasks import wait_for

_START_SECONDS = 5.0
REMEMBERED_SECONDS = 30 * 86_400


class SiteInfo(Message):
    id: str
    host: str
    online: bool


class Sites:
    def __init__(self, bus: Bus, own_host: str) -> None:
        """The site on `own_host` comes first, so one that joins does not become the default."""
        self._bus = bus
        self._own_host = own_host
        self._bucket = members(bus)
        self._hosts = Bucket(bus, "pibus_sites_v1", str, REMEMBERED_SECONDS)
        self._members: dict[str, Member] = {}
        self._arrived: dict[str, Member] = {}
        self._any_site = asyncio.Event()
        self.on_arrival: list[Callable[[str], None]] = []
        """Told the site of each runner or indexer that is seen for the first time, or again."""

    async def follow(self) -> None:
        """Keep the list of members current, until cancelled."""
        await self._bus.listen(subjects.MEMBERS, Member, self._joined)
        while True:
            self._arrived = {}
            listed = await retry(self._bucket.items, BUS_ERRORS, pause=0.2)
            before, self._members = self._members, listed | self._arrived
            for member in self._members.values():
                if member.id not in before:
                    self._note_site(member)
            await asyncio.sleep(self._bus.settings.pibus_lease_ms / 3000)

    def members(self) -> list[Member]:
        """One that died is still listed until its entry expires."""
        return list(self._members.values())

    def ids(self, role: Role, site: str | None = None) -> list[str]:
        return [m.id for m in self.members() if m.role == role and site in (None, m.site)]

    async def all(self) -> list[str]:
        """The ids of the sites that are online."""
        if not self._online():
            self._any_site.clear()
            if not await wait_for(self._any_site, _START_SECONDS):
                raise Refusal("unavailable", "No runner or indexer is on the bus.")
        return self._online()

    async def known(self) -> list[SiteInfo]:
        """Also the sites that were online in the last thirty days."""
        hosts = await self._hosts.items()
        hosts |= {member.site: member.host for member in self._members.values() if member.site}
        return [SiteInfo(id_, hosts[id_], id_ in self._online()) for id_ in self._in_order(hosts)]

    async def pick(self, site: str | None) -> str:
        """The site that was asked for, or else the first."""
        online = await self.all()
        if site and site not in online:
            if away := next((each for each in await self.known() if each.id == site), None):
                raise Refusal(
                    "unavailable", f"The site {away.host} is offline.", "site_offline", away.host
                )  # so: try again
            raise Refusal(
                "not_found",
                f"No site {site!r} is online. These are: {', '.join(online)}.",
                "no_site",
                site,
            )
        return site or online[0]

    async def of_file(self, file: str, site: str | None) -> str:
        if site or len(await self.all()) == 1:
            return await self.pick(site)
        return (await self.locate(file, site)).site

    async def of_folder(self, cwd: str, site: str | None) -> str:
        if site or not cwd or len(await self.all()) == 1:
            return await self.pick(site)
        return (await self._the_one(site_api.CHECK_FOLDER, FolderQuery(cwd), cwd))[0]

    async def locate(self, file: str, site: str | None) -> SessionRef:
        if site or len(await self.all()) == 1:
            target = await self.pick(site)
            # Several services answer this, so one that is frozen is not waited for.
            query = FileQuery(file)
            return await self._bus.call(
                site_api.LOCATE, target, query, timeout=0.5, patience=RESTART_SECONDS
            )
        return (await self._the_one(site_api.LOCATE, FileQuery(file), file))[1]

    async def _the_one(
        self, method: Method[Request, Reply], query: Request, path: str
    ) -> tuple[str, Reply]:
        """The only site that has the path, and its answer. Else the most telling refusal."""
        online = await self.all()
        asked = [self._bus.call(method, site, query) for site in online]
        answers = await asyncio.gather(*asked, return_exceptions=True)
        pairs = zip(online, answers, strict=True)
        found = [(site, answer) for site, answer in pairs if not isinstance(answer, BaseException)]
        if len(found) > 1:
            raise Refusal(
                "conflict",
                f"Several sites have {path}. Say which with `site`.",
                "several_sites",
                path,
            )
        if not found:
            errors = [answer for answer in answers if isinstance(answer, BaseException)]
            raise min(errors, key=lambda error: getattr(error, "code", "") == "forbidden")
        return found[0]

    def _online(self) -> list[str]:
        return self._in_order({m.site: m.host for m in self._members.values() if m.site})

    def _in_order(self, hosts: dict[str, str]) -> list[str]:
        return sorted(hosts, key=lambda site: (hosts[site] != self._own_host, site))

    def _joined(self, member: Member) -> None:
        self._members[member.id] = self._arrived[member.id] = member
        self._note_site(member)

    def _note_site(self, member: Member) -> None:
        if member.site:
            if member.role == "indexer":
                self._bus.ask_again(member.site)
            self._any_site.set()
            for listener in self.on_arrival:
                listener(member.site)
            self._bus.tasks.spawn(self._remember(member.site, member.host))

    async def _remember(self, site: str, host: str) -> None:
        try:
            await self._hosts.put(site, host)
        except BUS_ERRORS as error:
            log.debug("a site was not remembered", error=repr(error))
