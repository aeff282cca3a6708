"""The messages that are stored but are not yet part of the conversation.

    accepted ──► (starts a run) ──────────► gone, once its entry is written
        │  └───► queued ──────────────────► gone, likewise
        └──────────┴──► returned, uncertain ──► gone, when the user takes it back

Every change is a record in the log, so the next owner rebuilds the inbox from the fold.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec

from pibus_proto.errors import Refusal
from pibus_proto.log.fold import INBOX, FoldedLog
from pibus_proto.records import InboxItem, InboxState, InboxUpdate, PiExit, Record, UserPrompt

MAX_MESSAGES = 500


@dataclass
class Item:
    prompt: UserPrompt
    state: InboxState = "accepted"
    reason: str | None = None
    waits: bool = False
    """It is accepted, and pi gets it as soon as the life cycle allows."""
    starts_run: bool = False
    queued_as: str | None = None
    """Its text in pi's queue, after templates and extensions have had their say."""

    @property
    def id(self) -> str:
        return self.prompt.message_id


class Inbox:
    def __init__(self, folded: FoldedLog, emit: Callable[[Record], None]) -> None:
        self._emit = emit
        stored = {prompt.message_id: Item(prompt) for prompt in folded.prompts()}
        self.items: dict[str, Item] = {}
        if update := folded.slots.get(INBOX):
            for known in msgspec.json.decode(update.line, type=InboxUpdate).messages:
                if known.id in stored:
                    self.items[known.id] = Item(stored[known.id].prompt, known.state, known.reason)
        self.items = self.items | {id_: i for id_, i in stored.items() if id_ not in self.items}

    def having(self, *states: InboxState) -> list[Item]:
        return [item for item in self.items.values() if item.state in states]

    def add(self, prompt: UserPrompt) -> Item:
        if len(self.items) >= MAX_MESSAGES:
            raise Refusal("too_many", f"{MAX_MESSAGES} messages are already waiting.")
        item = self.items[prompt.message_id] = Item(prompt)
        self._emit(prompt)
        return item

    def returned_by(self, end: PiExit) -> list[Item]:
        return [item for item in self.having("returned") if item.reason == end.error]

    def change(self, ids: list[str], message: str | None) -> None:
        """Reword a message, or with None remove messages."""
        items = [self.items[id_] for id_ in ids if id_ in self.items]
        if message is None:
            self.remove(items)
        elif not items:
            cause = "That message is not waiting: it was delivered or removed."
            raise Refusal("conflict", cause, "not_waiting")
        else:
            items[0].prompt = msgspec.structs.replace(items[0].prompt, message=message)
            self._emit(items[0].prompt)
            self._publish()

    def send_again(self, items: list[Item]) -> None:
        self.move(items, "accepted")
        for item in items:
            item.waits = True

    def taken(self, item: Item, disposition: str) -> None:
        """pi has accepted a message."""
        if disposition == "queued":
            self.move([item], "queued")
        elif disposition == "started":
            item.starts_run = True
        else:
            self.remove([item])

    def move(self, items: Iterable[Item], state: InboxState, reason: str | None = None) -> None:
        changed = [item for item in items if self.items.get(item.id) is item]
        for item in changed:
            item.state, item.reason, item.starts_run, item.waits = state, reason, False, False
        if changed:
            self._publish()

    def remove(self, items: Iterable[Item]) -> None:
        if [item for item in items if self.items.pop(item.id, None)]:
            self._publish()

    def delivered(self, text: str) -> UserPrompt | None:
        """pi has written a user message. One that an extension sent matches nothing here."""
        items = self.items.values()
        matches = (
            [item for item in items if item.starts_run]
            or [item for item in items if item.queued_as == text]
            # pi adds a note to the text when it has resized an image.
            or [i for i in items if i.prompt.images and text.startswith(i.queued_as or "\0")]
        )
        found = sorted(matches, key=lambda item: item.state == "returned")[:1]
        self.remove(found)
        return found[0].prompt if found else None

    def run_settled(self, queue_is_empty: bool) -> None:
        unstarted = [item for item in self.items.values() if item.starts_run]
        self.move(unstarted, "returned", "The run ended before it began.")
        if queue_is_empty:
            self.move(self.having("queued"), "uncertain", "It has left pi's queue.")

    def set_aside(self, cause: str) -> None:
        """An interruption knows its messages by its cause, which earlier ones can share."""
        earlier = [item for item in self.having("returned") if item.reason == cause]
        self.move(earlier, "returned", "An earlier run was interrupted.")

    def pi_ended(self, cause: str, unannounced: list[str] | None) -> None:
        """Hand back what was on its way.

        `unannounced` has the user messages that the file has beyond the log, or is None if the file
        could not be asked. Unless each of them is accounted for, nothing is certain.
        """
        certain = unannounced is not None
        for text in unannounced or ():
            same = [i for i in self.having("accepted", "queued") if i.prompt.message == text]
            self.remove(same[:1])
            certain = certain and bool(same)
        for item in self.having("accepted", "queued"):
            # An extension's command leaves no entry to go by.
            is_command = item.state == "accepted" and item.prompt.message.startswith("/")
            item.queued_as = None
            self.move([item], "returned" if certain and not is_command else "uncertain", cause)

    def rejoin(self, said: list[str], queue: list[str], beginning: bool, asking: bool) -> None:
        """Find out where the messages on their way have got to, with the same pi and a new runner.

        `said` are the user messages that the file has beyond the log, and `queue` is pi's.
        """

        def found(item: Item, matches: Callable[[str], bool]) -> bool:
            for texts in (said, queue):
                if (text := next(filter(matches, texts), None)) is not None:
                    texts.remove(text)
                    item.queued_as = text
                    self.taken(item, "queued" if texts is queue else "handled")
                    return True
            return False

        waiting = self.having("accepted", "queued")
        for item in [i for i in waiting if not found(i, i.prompt.message.__eq__)]:
            is_command = item.prompt.message.startswith("/")
            # A template or an extension has changed its text.
            if (is_command or item.state == "queued") and found(item, lambda _: True):
                continue
            if item.state == "accepted" and (beginning or (is_command and asking)):
                self.taken(item, "started" if beginning else "handled")
                beginning = False
            elif item.state == "accepted" and not (is_command or said):
                item.waits = True
            else:
                self.move([item], "uncertain", "The runner ended around its delivery.")

    def _publish(self) -> None:
        self._emit(InboxUpdate([InboxItem(i.id, i.state, i.reason) for i in self.items.values()]))
