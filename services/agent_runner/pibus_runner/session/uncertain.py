"""A second look at the messages that an interruption left as uncertain.

They are so when the file could not be read at the time. Version 0.1.0 read it through the indexer,
which ends together with the runner when the supervisor is killed.
"""

from pibus_proto.records import PiExit
from pibus_runner.session import session_file
from pibus_runner.session.inbox import Inbox


async def settle(inbox: Inbox, file: str, end: PiExit) -> None:
    """Return those that pi cannot have had, since it has saved no user message from then on."""
    # An extension's command leaves no entry to go by.
    items = [i for i in inbox.having("uncertain") if not i.prompt.message.startswith("/")]
    items = [item for item in items if item.reason == end.error]
    if items and (branch := await session_file.entries_after(file, "")) is not None:
        times = [entry.head.timestamp for entry in branch if entry.head.role == "user"]
        last = max((time for time in times if isinstance(time, int | float)), default=0)
        inbox.move([item for item in items if item.prompt.at > last], "returned", end.error)
