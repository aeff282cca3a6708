"""A process that reads whole files during a first scan, so that the scan has several cores."""

import asyncio
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from pibus_indexer.follow import file_reading
from pibus_indexer.follow.disk import Stamp
from pibus_indexer.format.reader import Reader
from pibus_proto.wire import encode


class ReadingProcess:
    """It starts with its first file, and takes one at a time."""

    _process: Process | None = None

    async def read(self, path: str, stamp: Stamp) -> Reader | None:
        """None if the file has changed or the process has failed: the caller then reads it."""
        with suppress(OSError, EOFError):
            process = self._process = self._process or await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", file_reading.__name__, stdin=PIPE, stdout=PIPE
            )
            assert process.stdin
            assert process.stdout
            if not process.stdin.is_closing():
                process.stdin.write(encode((path, stamp)) + b"\n")
                size = int.from_bytes(await process.stdout.readexactly(file_reading.SIZE_BYTES))
                answer = await process.stdout.readexactly(size)
                reader: Reader | None = pickle.loads(answer)
                return reader
        return None

    async def close(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.communicate()
