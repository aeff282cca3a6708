"""The token, the cookies that are signed with it, and the limit on guessing."""

import hmac
import secrets
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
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
        self.cookie_name = f"pibus_{self.sign('name')[:8]}"
        self.fingerprint = self.sign("fingerprint")[:16]
        self._token_digest = self.sign(f"token {token}")
        self._failures: OrderedDict[tuple[str, bool], dict[str, float]] = OrderedDict()

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(self.sign(f"token {text}"), self._token_digest)

    def check_token(self, address: str, token: str, via: Via) -> None:
        """Raise unless the token is right."""
        with self.attempt(address, token, via):
            if not self.is_token(token):
                raise Refusal("unauthorized", "The token is wrong.", "wrong_token")

    @contextmanager
    def attempt(self, address: str, secret: str, via: Via) -> Iterator[None]:
        """Refuse a client that has guessed too often. An attempt counts until it proves right.

        The user at the same address is not to be locked out by others. So a program that repeats
        one outdated token counts once, and links, which any site can make a browser follow, have
        a limit of their own.
        """
        client, now = (address, via == "link"), time.monotonic()
        failures = {k: end for k, end in self._failures.pop(client, {}).items() if end > now}
        self._failures[client] = failures
        if len(self._failures) > _CLIENTS_TRACKED:
            self._failures.popitem(last=False)
        if len(failures) >= MAX_FAILURES:
            raise Refusal(
                "too_many", "Too many wrong tokens. Try again in a minute.", "too_many_tokens"
            )
        guess = self.sign(f"token {secret}") if via == "header" else secrets.token_hex(8)
        failures[guess] = now + FAILURE_SECONDS
        yield
        self._failures.get(client, {}).pop(guess, None)

    def cookie(self, sign_in: str) -> str:
        return f"{sign_in}.{self.sign(f'sign-in v2 {sign_in}')}"

    def sign_in_named(self, scope: Scope) -> str | None:
        """The id in the request's cookie, if that is one of ours."""
        value = ASGIConnection[Any, Any, Any, Any](scope).cookies.get(self.cookie_name, "")
        id_ = value.partition(".")[0]
        return id_ if hmac.compare_digest(_bytes(value), _bytes(self.cookie(id_))) else None

    def sign(self, text: str) -> str:
        return hmac.digest(self._key, _bytes(text), "sha256").hex()


def client_address(scope: Scope) -> str:
    return (scope["client"] or ("", 0))[0]


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
