"""The one error that crosses the bus and reaches users."""

import re
from typing import Literal

from pibus_proto.wire import Message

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


Cause = Literal[
    "agent_in_folder",
    "bad_address",
    "bad_file_name",
    "bad_key",
    "bad_name",
    "base_elsewhere",
    "built_in",
    "cannot_queue",
    "changed_since",
    "credentials",
    "disk_full",
    "edited_elsewhere",
    "empty",
    "git_failed",
    "git_slow",
    "host_not_allowed",
    "in_terminal",
    "invalid_file",
    "locked",
    "merging",
    "model_unavailable",
    "name_taken",
    "no_branch",
    "needs_git",
    "no_change",
    "no_commit",
    "no_entry",
    "no_folder",
    "no_git",
    "no_messages",
    "no_model_list",
    "no_models",
    "no_provider",
    "no_remote",
    "no_repository",
    "no_session",
    "no_site",
    "no_such_base",
    "no_terminal",
    "no_worktree",
    "not_a_file",
    "not_a_session",
    "not_in_encoding",
    "not_in_trash",
    "not_interrupted",
    "not_waiting",
    "only_staged",
    "origin_not_allowed",
    "outside_project",
    "outside_store",
    "partial_merge",
    "provider_signed_in",
    "queue_too_large",
    "read_only",
    "rebuilding",
    "revoked",
    "rewritten",
    "secret_in_address",
    "several_sites",
    "shutting_down",
    "site_offline",
    "snapshots_off",
    "terminal_full",
    "too_many_devices",
    "too_many_terminals",
    "too_many_tokens",
    "uncommitted",
    "uncommitted_in_base",
    "unresolved",
    "untrusted",
    "unrecorded",
    "went_on",
    "work_at_stake",
    "working",
    "working_here",
    "wrong_code",
    "wrong_token",
]
"""What exactly was refused, for a client that says so in a language of its own."""

_ABOUT_CHARACTERS = 1000
_FOR_PROGRAMMERS = re.compile(
    r"\n[ \t]+at .*|\[Errno \d+\] |(?:^|(?<=: ))(?:[A-Z]\w*)?Error(?: \[\w+\])?: ", re.MULTILINE
)
"""Stack frames, error numbers and type names, as Node and Python put them into a message."""


class ErrorBody(Message, omit_defaults=True):
    """A refusal as JSON."""

    error: str
    code: Code
    cause: Cause | None = None
    about: str | None = None


class Refusal(Exception):
    """A request that cannot be served. `message` is an English sentence that names the cause.

    One that the page's user can meet also has a `cause`, and the name or path that it is `about`.
    """

    def __init__(
        self, code: Code, message: str, cause: Cause | None = None, about: object = None
    ) -> None:
        self.code: Code = code
        self.message = _FOR_PROGRAMMERS.sub("", message)
        self.cause: Cause | None = cause
        self.about = None if about is None else str(about)[:_ABOUT_CHARACTERS]
        super().__init__(self.message)

    @property
    def body(self) -> ErrorBody:
        return ErrorBody(self.message, self.code, self.cause, self.about)
