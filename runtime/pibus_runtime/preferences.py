"""The settings that are chosen in the page and hold for every device and site."""

from msgspec.structs import asdict

from pibus_proto.api.notify_api import Preferences, PreferencesChanged, PreferencesUpdate
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus


class PreferenceStore:
    """Each has a key of its own, so two devices that change different ones do not collide."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._bucket = Bucket(bus, "pibus_preferences_v1", bool)

    async def read(self) -> Preferences:
        names = Preferences.__struct_fields__
        return Preferences(*[bool(await self._bucket.get(name)) for name in names])

    async def update(self, update: PreferencesUpdate) -> Preferences:
        for name, value in asdict(update).items():
            if value is not None:
                await self._bucket.put(name, value)
        await self._bus.announce(PreferencesChanged())
        return await self.read()
