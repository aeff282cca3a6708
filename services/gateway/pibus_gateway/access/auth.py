"""Who is signed in: the token, the cookie derived from it, and the limit on guessing."""

import hmac
import secrets
import time
from collections import OrderedDict

from litestar.types import Scope

from pibus_proto.errors import Refusal

COOKIE_SECONDS = 90 * 86_400
MAX_FAILURES = 20
FAILURE_SECONDS = 60

_CLIENTS_TRACKED = 10_000


class Auth:
    def __init__(self, token: str) -> None:
        self._key = hmac.digest(_bytes(token), b"pibus cookie key v1", "sha256")
        # Cookies ignore the port, so two instances on one host need different names.
        self.cookie_name = f"pibus_{self._sign('name')[:8]}"
        self._token_digest = self._sign(f"token {token}")
        self._failures: OrderedDict[str, dict[str, float]] = OrderedDict()

    def check_token(self, client: str, token: str, every_try_counts: bool) -> None:
        """Raise unless the token is right.

        A program that repeats one outdated token is not guessing, and should not lock out the
        user at the same address; that is what `every_try_counts` is false for.
        """
        now = time.monotonic()
        failures = {k: end for k, end in self._failures.pop(client, {}).items() if end > now}
        digest = self._sign(f"token {token}")
        blocked = len(failures) >= MAX_FAILURES
        is_right = hmac.compare_digest(digest, self._token_digest)
        if not blocked and not is_right:
            failures[secrets.token_hex(8) if every_try_counts else digest] = now + FAILURE_SECONDS
        if failures:
            self._failures[client] = failures
            if len(self._failures) > _CLIENTS_TRACKED:
                self._failures.popitem(last=False)
        if blocked:
            raise Refusal(
                "too_many", "Too many wrong tokens. Try again in a minute.", "too_many_tokens"
            )
        if not is_right:
            raise Refusal("unauthorized", "The token is wrong.", "wrong_token")

    def new_cookie(self) -> str:
        expires = str(int(time.time()) + COOKIE_SECONDS)
        return f"{expires}.{self._sign(f'cookie {expires}')}"

    def accepts_cookie(self, value: str) -> bool:
        expires, _, signature = value.partition(".")
        signed = hmac.compare_digest(_bytes(signature), self._sign(f"cookie {expires}").encode())
        return signed and int(expires) > time.time()

    def _sign(self, text: str) -> str:
        return hmac.digest(self._key, _bytes(text), "sha256").hex()


def client_address(scope: Scope) -> str:
    return (scope["client"] or ("", 0))[0]


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
