"""Mending a store after a power cut, while no server runs on it.

Left to itself, the server drops all that follows a damaged message, or the whole stream, or keeps
a stream that refuses every write.
"""

from pathlib import Path

from pibus_runtime.nats_files.blocks import BlockFile, stream_folders
from pibus_runtime.nats_files.checksum import checksum
from pibus_runtime.private_files import write_private
from pibus_runtime.service.process_log import log

_UNSYNCED_SECONDS = 300
"""The server syncs every two minutes, so blocks older than a stream's newest by this are safe."""


def mend(store: Path) -> None:
    for stream in stream_folders(store):
        try:
            _mend_description(stream)
            changed = {block: block.stat().st_mtime for block in stream.glob("msgs/*.blk")}
            since = max(changed.values(), default=0) - _UNSYNCED_SECONDS
            for block in changed:
                if changed[block] > since:
                    _mend_block(block)
        except OSError as error:
            log.warning("a stream was not checked", stream=stream.name, error=str(error))


def _mend_description(stream: Path) -> None:
    """Without one, the server finds the messages again when a service makes the stream."""
    files = stream / "meta.inf", stream / "meta.sum"
    description, stored_sum = (file.read_bytes() if file.exists() else b"" for file in files)
    if checksum(stream.name, description).hex().encode() != stored_sum:
        log.warning("a stream's description is made again", stream=stream.name)
        for file in files:
            file.unlink(missing_ok=True)


def _mend_block(path: Path) -> None:
    block = BlockFile(path, path.read_bytes())
    messages = list(block.messages())
    lost = len(block.data) - sum(each.stop - each.start for each in messages)
    if not lost and (messages or not _is_counted(path)):
        return
    log.warning("damaged messages are left out", block=str(path), bytes=lost)
    pieces: list[bytes] = []
    last = 0
    for message in messages:
        if message.sequence:
            # 2.9 finds a message by counting from the block's first.
            pieces += map(block.erased, range(last + 1, message.sequence) if last else ())
            last = message.sequence
        pieces.append(block.data[message.start : message.stop])
    # The server makes its indexes again from the blocks.
    for index in (path.with_suffix(".idx"), path.with_suffix(".fss"), path.with_name("index.db")):
        index.unlink(missing_ok=True)
    write_private(path, b"".join(pieces), sync=True)


def _is_counted(block: Path) -> bool:
    """Whether 2.9's index says that the block has messages: their number is its third byte."""
    index = block.with_suffix(".idx")
    return index.exists() and any(index.read_bytes()[2:3])
