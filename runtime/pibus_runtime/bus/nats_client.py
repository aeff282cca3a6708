"""All that pibus changes in nats-py, or reads of its internals."""

import asyncio
import sys
from collections.abc import Awaitable
from typing import TypeVar

from nats.aio.client import Client

T = TypeVar("T")


async def _wait_for(fut: Awaitable[T], timeout: float | None) -> T:
    async with asyncio.timeout(timeout):
        return await fut


class NatsClient(Client):
    def __init__(self) -> None:
        super().__init__()
        # Python 3.11's `wait_for` drops a cancellation that coincides with the result. nats-py
        # waits through it for every reply, so a time limit or a closed tab could be ignored.
        if sys.version_info < (3, 12):
            asyncio.wait_for = _wait_for  # type: ignore[assignment]

    @property
    def is_clustered(self) -> bool:
        return "cluster" in self._server_info

    @staticmethod
    def _parse_header_lines(raw: bytes) -> dict[str, str]:
        """nats-py checks each name letter by letter, which is a tenth of a busy gateway's work."""
        lines = (line.partition(":") for line in raw.decode(errors="replace").split("\r\n"))
        return {name: value.strip() for name, colon, value in lines if colon}
