"""The compactor's process."""

from pibus_runtime.service import Service


async def serve(service: Service) -> None:
    service.ready()
    await service.stopping.wait()
