"""What a session keeps from one agent to the next."""

from dataclasses import dataclass

from pibus_runner.pool.ownership import Ownership
from pibus_runner.session.dialogs import Dialogs
from pibus_runner.session.inbox import Inbox
from pibus_runner.session.life import Life
from pibus_runner.session.standing_notices import StandingNotices


@dataclass(frozen=True)
class SessionParts:
    ownership: Ownership
    life: Life
    inbox: Inbox
    dialogs: Dialogs
    notices: StandingNotices
