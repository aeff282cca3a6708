"""Erasing what the bus has of a session.

nats-server leaves removed messages in its blocks, and its API erases only those that it still has.
So the private server's are overwritten here. It never reads a removed message again, and each
keeps its place and size, so that is done while it runs.
"""

import asyncio
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from nats.js.errors import NotFoundError

from pibus_runtime.bus.client import Bus
from pibus_runtime.bus.streams import existing_streams
from pibus_runtime.nats_files.blocks import BlockFile, stream_folders


async def purge(bus: Bus, key: str) -> None:
    """Remove, from every stream, the subjects that have the session's key."""
    store = bus.nats.jetstream()
    for name in (stream.config.name or "" for stream in await existing_streams(bus)):
        subjects = (await store.stream_info(name, ">")).state.subjects or ()
        for subject in subjects:
            if key in subject:
                await store.purge_stream(name, subject=subject)


async def overwrite_removed(bus: Bus, key: str) -> None:
    """Also all former values in buckets: a first prompt was once its project's draft."""
    home = bus.settings.home
    address = home / "nats.url"
    if not address.exists() or address.read_text().strip() not in bus.settings.nats_url:
        return  # the server is an outside one
    store = bus.nats.jetstream()
    served = {stream.config.name: stream.state for stream in await existing_streams(bus)}
    for stream in (folder for folder in stream_folders(home / "nats") if folder.name in served):
        # Not from the server's list of deleted sequences, which has holes in 2.9.
        first_kept: dict[bytes, int] = {}
        for subject in await asyncio.to_thread(_suspects, stream, key.encode()):
            try:
                first = await store.get_msg(stream.name, 1, subject.decode(), next=True)
                first_kept[subject] = first.seq or 0
            except NotFoundError:
                first_kept[subject] = served[stream.name].last_seq + 1
        await asyncio.to_thread(_overwrite, stream, first_kept)


def _blocks(stream: Path, having: Collection[bytes]) -> Iterator[tuple[Path, BinaryIO, BlockFile]]:
    for path in stream.glob("msgs/*.blk"):
        # The server deletes or replaces a block at any time, and then without removed messages.
        with suppress(FileNotFoundError), path.open("r+b") as file:
            data = file.read()
            if any(text in data for text in having):
                yield path, file, BlockFile(path, data)


def _suspects(stream: Path, key: bytes) -> list[bytes]:
    blocks = _blocks(stream, [b"$KV." if stream.name.startswith("KV_") else key])
    counts = Counter(message.subject for *_, block in blocks for message in block.messages())
    return [s for s, count in counts.items() if key in s or (s.startswith(b"$KV.") and count > 1)]


def _overwrite(stream: Path, first_kept: dict[bytes, int]) -> None:
    for path, file, block in _blocks(stream, first_kept):
        removed = [m for m in block.messages() if m.sequence < first_kept.get(m.subject, 0)]
        if removed and not block.is_sound(min(removed, key=lambda m: m.stop - m.start)):
            raise OSError(f"{path} is in a format that pibus does not know")
        for start, stop, sequence, *_ in removed:
            erased = block.erased(sequence, stop - start)
            # An emptied stream's last block is used again from its start.
            if os.pread(file.fileno(), stop - start, start) == block.data[start:stop]:
                os.pwrite(file.fileno(), erased, start)
        os.fsync(file.fileno())
