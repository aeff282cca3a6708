"""The sign-ins, which gateways admit and runners push to."""

from typing import Literal

from pibus_proto.wire import Message, now_ms
from pibus_runtime.bus.buckets import Bucket
from pibus_runtime.bus.client import Bus

SIGN_IN_SECONDS = 90 * 86_400

Ending = Literal["signed_out", "revoked", "token_replaced"]


class SignIn(Message):
    """One browser. An ended sign-in stays on record: a missing one is a store that was lost."""

    id: str
    token: str
    """A fingerprint of the token that it was made with."""
    at: int
    expires: int
    name: str = ""
    used: int = 0
    ended: Ending | None = None

    @property
    def is_live(self) -> bool:
        return not self.ended and now_ms() < self.expires


def sign_in_bucket(bus: Bus) -> Bucket[SignIn]:
    return Bucket(bus, "pibus_sign_ins_v1", SignIn, SIGN_IN_SECONDS)
