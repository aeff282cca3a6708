"""The token, the cookies that are signed with it, and the limit on guessing."""

import hmac
import secrets
import time
from collections import OrderedDict
from typing import Any, Literal

from litestar.connection import ASGIConnection
from litestar.types import Scope

from pibus_proto.errors import Refusal

MAX_FAILURES = 20
FAILURE_SECONDS = 60

_CLIENTS_TRACKED = 10_000

Via = Literal["header", "form", "link"]


class Auth:
    def __init__(self, token: str) -> None:
        self._key = hmac.digest(_bytes(token), b"pibus cookie key v1", "sha256")
        # Cookies ignore the port, so two instances on one host need different names.
        self.cookie_name = f"pibus_{self._sign('name')[:8]}"
        self.fingerprint = self._sign("fingerprint")[:16]
        self._token_digest = self._sign(f"token {token}")
        self._failures: OrderedDict[tuple[str, bool], dict[str, float]] = OrderedDict()

    def check_token(self, address: str, token: str, via: Via) -> None:
        """Raise unless the token is right.

        The user at the same address is not to be locked out by others. So a program that repeats
        one outdated token counts once, and links, which any site can make a browser follow, have
        a limit of their own.
        """
        client, now = (address, via == "link"), time.monotonic()
        failures = {k: end for k, end in self._failures.pop(client, {}).items() if end > now}
        digest = self._sign(f"token {token}")
        blocked = len(failures) >= MAX_FAILURES
        is_right = hmac.compare_digest(digest, self._token_digest)
        if not blocked and not is_right:
            failures[digest if via == "header" else secrets.token_hex(8)] = now + FAILURE_SECONDS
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

    def cookie(self, sign_in: str) -> str:
        return f"{sign_in}.{self._sign(f'sign-in v2 {sign_in}')}"

    def sign_in_named(self, scope: Scope) -> str | None:
        """The id in the request's cookie, if that is one of ours."""
        value = ASGIConnection[Any, Any, Any, Any](scope).cookies.get(self.cookie_name, "")
        id_ = value.partition(".")[0]
        return id_ if hmac.compare_digest(_bytes(value), _bytes(self.cookie(id_))) else None

    def _sign(self, text: str) -> str:
        return hmac.digest(self._key, _bytes(text), "sha256").hex()


def client_address(scope: Scope) -> str:
    return (scope["client"] or ("", 0))[0]


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
