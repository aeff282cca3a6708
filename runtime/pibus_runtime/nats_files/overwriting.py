"""Overwriting messages that the server has removed but left in its blocks.

Its API erases only those that it still has. The server never reads a removed message again, and
each keeps its place and size, so this is done while it runs.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pibus_runtime.nats_files.blocks import Block, StoredMessage


def overwrite(stream: Path, is_unwanted: Callable[[StoredMessage], bool]) -> None:
    for path in stream.glob("msgs/*.blk"):
        # The server deletes or replaces a block at any time, and then without those messages.
        with suppress(FileNotFoundError), path.open("r+b") as file:
            block = Block(path, file.read())
            unwanted = [each for each in block.messages() if each.subject and is_unwanted(each)]
            if not unwanted:
                continue
            if not block.is_sound(min(unwanted, key=lambda each: each.stop - each.start)):
                raise OSError(f"{path} is in a format that pibus does not know")
            for start, stop, sequence, *_ in unwanted:
                erased = block.erased(sequence, stop - start)
                # An emptied stream's last block is used again from its start.
                if os.pread(file.fileno(), stop - start, start) == block.data[start:stop]:
                    os.pwrite(file.fileno(), erased, start)
            os.fsync(file.fileno())
