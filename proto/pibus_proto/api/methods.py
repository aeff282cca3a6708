"""Requests between services, declared once for the caller and the server."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pibus_proto import subjects
from pibus_proto.wire import Message

Request = TypeVar("Request")
Reply = TypeVar("Reply")

Scope = Literal["site", "service", "session", "terminal"]
"""What a request is addressed to: the id of a site, a service or a terminal, or a session's key."""


@dataclass(frozen=True)
class Method(Generic[Request, Reply]):
    scope: Scope
    name: str
    request: type[Request]
    reply: type[Reply]
    served_by: str
    """Names the server in the error that a caller gets when there is none."""

    def subject(self, target: str) -> str:
        return subjects.request(self.scope, target, self.name)

    @property
    def undecoded(self) -> "Method[Request, bytes]":
        """The same request, for a caller that only passes the reply's JSON on."""
        return Method(self.scope, self.name, self.request, bytes, self.served_by)


class Empty(Message):
    pass


READY = Method("service", "ready", Empty, Empty, "service")
"""Answered by every service that takes work."""
