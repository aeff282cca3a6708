"""What every route is given."""

from litestar.di import NamedDependency

from pibus_gateway.access.auth import Auth
from pibus_gateway.access.pairing import Pairings
from pibus_gateway.access.sign_ins import SignIns
from pibus_gateway.drafts import Drafts
from pibus_gateway.live.feeds import Feeds
from pibus_gateway.routing.commands import Commands
from pibus_gateway.routing.last_projects import LastProjects
from pibus_gateway.routing.placement import Placement
from pibus_gateway.routing.sites import Sites
from pibus_runtime.preferences import PreferenceStore
from pibus_runtime.service.addresses import addresses
from pibus_runtime.service.process import Service
from pibus_runtime.site.attention import AttentionStore


class Gateway:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.settings = service.settings
        self.bus = service.bus
        self.auth = Auth(service.settings.auth_token)
        self.sign_ins = SignIns(service.bus, self.auth.fingerprint)
        self.addresses = addresses(service.settings)
        self.pairings = Pairings(service.bus, self.auth, self.sign_ins, self.addresses)
        self.sites = Sites(service.bus, service.host_label)
        self.last_projects = LastProjects(service.bus, self.sites)
        self.placement = Placement(service.bus, self.sites)
        self.commands = Commands(service.bus, self.placement)
        self.feeds = Feeds(service.bus, service.id)
        self.drafts = Drafts(service.bus)
        self.preferences = PreferenceStore(service.bus)
        self.attention = AttentionStore(service.bus)


TheGateway = NamedDependency[Gateway]
"""Litestar passes it to a route's parameter named `gateway`."""
