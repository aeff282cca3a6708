"""What every route is given."""

from pibus_gateway.auth import Auth
from pibus_gateway.commands import Commands
from pibus_gateway.feeds import Feeds
from pibus_gateway.sites import Sites
from pibus_runtime.service import Service


class Gateway:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.settings = service.settings
        self.bus = service.bus
        self.auth = Auth(service.settings.auth_token)
        self.sites = Sites(service.bus)
        self.commands = Commands(service.bus)
        self.feeds = Feeds(service.bus, service.id)
