"""The one error that crosses the bus and reaches users."""

from typing import Literal

Code = Literal[
    "bad_request",
    "unauthorized",
    "forbidden",
    "not_found",
    "conflict",
    "folder_missing",
    "too_large",
    "too_many",
    "internal",
    "capacity",
    "unavailable",
]

HTTP_STATUS: dict[Code, int] = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "folder_missing": 409,
    "too_large": 413,
    "too_many": 429,
    "internal": 500,
    "capacity": 503,
    "unavailable": 503,
}


class Refusal(Exception):
    """A request that cannot be served. `message` is a sentence that names the cause."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code: Code = code
        self.message = message
