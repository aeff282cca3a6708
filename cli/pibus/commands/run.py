"""`pibus run`: one prompt from the terminal, as a client of the gateway like any other."""

import asyncio
import os
import secrets
import signal
import ssl
import sys
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode, urlsplit

import click
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from pibus import terminal_output
from pibus.errors import Failure
from pibus.home import Home, SupervisorState
from pibus.inert_text import inert
from pibus.task_folders import TaskFolders
from pibus_proto.api.repository_api import NewWorktree
from pibus_proto.wire import encode
from pibus_runtime.retry import retry
from pibus_runtime.service.settings import load
from pibus_runtime.site.store import resolve
from pibus_runtime.tasks import Tasks

_PATIENCE_SECONDS = 30.0
"""How long a run is followed through an outage."""
_RETRY_SECONDS = 0.2
_EXIT_CODES = {"done": 0, "failed": 1, "aborted": 130}


@click.command()
@click.argument("prompt")
@click.option("--cwd", metavar="DIR", help="The project.  [default: this folder]")
@click.option("--url", metavar="URL", help="A gateway elsewhere. Needs AUTH_TOKEN.")
@click.option("--site", metavar="ID", help="The site, where several have the project's path.")
@click.option("--worktree", metavar="NAME", help="Work in a new worktree of the project.")
def run(
    prompt: str, cwd: str | None, url: str | None, site: str | None, worktree: str | None
) -> None:
    """Start a session with PROMPT and print the answer. A PROMPT of `-` is read from stdin.

    Exits with 0 when the run is done, 1 when it failed and 130 when it was stopped. Ctrl-C stops
    the run; a second one leaves it to the page.
    """
    given = sys.stdin.buffer.read() if prompt == "-" else os.fsencode(prompt)
    try:
        message = given.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Failure(f"The prompt is not UTF-8: byte {error.start} is not valid.") from None
    if not message.strip():
        raise Failure("The prompt is empty.")
    # A path is for the site to resolve if the site may be another machine.
    project = cwd if url and cwd else str(resolve(cwd or "."))
    url, token, own = _gateway(url)
    query = {"cwd": project, "site": site or (own.site if own else None)}
    tls = _trusting(*own.tls) if own and own.tls else {}
    folders = TaskFolders(url, token, tls.get("ssl"))
    if worktree is None:
        folders.tell_if_in_use(project, query["site"])
    else:
        query["cwd"] = folders.new_worktree(NewWorktree(worktree, cwd=project, site=query["site"]))
    answer = asyncio.run(_PromptRun(url, token, message, query, tls).follow())
    if answer.cause:
        click.echo(inert(answer.cause), err=True)
    raise SystemExit(_EXIT_CODES[answer.outcome or "failed"])


def _gateway(url: str | None) -> tuple[str, str, SupervisorState | None]:
    """Its address, its token and, if it is this home's, its state. The token goes to no other."""
    settings, running = load(os.environ), None
    if url is None:
        home = Home(settings)
        if (running := home.running()) is None:
            raise Failure("pibus is not running. Start it with `pibus`, or name one with --url.")
        if (url := running.url) is None:
            raise Failure("This machine has no gateway. Name one with --url.")
        if running.own_token:
            return url, home.token(), running
    if not url.startswith(("http://", "https://")):
        raise Failure("--url is the page's address, which starts with http:// or https://.")
    try:
        urlsplit(url).port  # noqa: B018 (it checks the address)
    except ValueError as error:
        raise Failure(f"--url is not an address: {error}.") from None
    if not settings.auth_token:
        raise Failure("Set AUTH_TOKEN to the gateway's token.")
    return url.rstrip("/"), settings.auth_token, running


def _trusting(host: str, certificate: str) -> dict[str, Any]:
    """The home's own certificate may be self-signed, and its name need not lead here."""
    context = ssl.create_default_context(cafile=certificate)
    context.check_hostname = False
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    return {"host": host, "ssl": context}


class _PromptRun:
    def __init__(
        self, url: str, token: str, message: str, query: dict[str, str | None], tls: dict[str, Any]
    ) -> None:
        self._url = url
        self._options = {"additional_headers": {"Authorization": f"Bearer {token}"}, **tls}
        self._query = query
        key = secrets.token_hex(12)  # so that it can be sent again after an outage
        self._unanswered = {"prompt": {"type": "prompt", "message": message, "idempotencyKey": key}}
        self._answer = terminal_output.RunOutput()
        self._socket: ClientConnection | None = None
        self._deadline = 0.0
        self._tasks = Tasks()

    async def follow(self) -> terminal_output.RunOutput:
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._stop)
        errors = OSError, WebSocketException
        await retry(self._listen, errors, pause=_RETRY_SECONDS, failed=self._unless_hopeless)
        if "stop" in self._unanswered:  # the run's end overtook the response
            self._answer.abort()
        return self._answer

    async def _listen(self) -> None:
        query = urlencode({name: value for name, value in self._query.items() if value})
        address = f"ws{self._url.removeprefix('http')}/ws?{query}"
        async with connect(address, max_size=None, proxy=None, **self._options) as link:
            self._socket = link
            async for frame in link:
                await self._take(frame.encode() if isinstance(frame, str) else frame)
                if self._answer.outcome is not None:
                    return
        raise ConnectionError("it closed the connection")

    def _unless_hopeless(self, error: Exception) -> None:
        if isinstance(error, BrokenPipeError):
            raise error  # our reader has left
        status = error.response.status_code if isinstance(error, InvalidStatus) else 500
        if status == HTTPStatus.UNAUTHORIZED:
            after = "" if "prompt" in self._unanswered else " The run goes on in the page."
            raise Failure(f"The gateway at {self._url} refuses the token.{after}") from None
        if status < 500 or asyncio.get_running_loop().time() > self._deadline:
            raise Failure(f"The gateway at {self._url} cannot be used: {error}.") from None

    async def _take(self, line: bytes) -> None:
        record, answer = terminal_output.read(line), self._answer
        now = asyncio.get_running_loop().time()
        self._query["after"] = record.cursor or self._query.get("after")
        if text := answer.add(line, record):
            sys.stdout.write(inert(text) if sys.stdout.isatty() else text)
            sys.stdout.flush()
        if remark := terminal_output.remark(record):
            click.secho(f"[{remark}]", dim=True, err=True)
        match record.type:
            case "error":
                if record.code != "unavailable" or now > self._deadline:
                    answer.fail(record.message)
                return
            case "backfill_start" if record.reset:
                answer.fail("The run can no longer be followed from here. It is in the page.")
            case "backfill_start" if "session" not in self._query:
                self._query |= {"session": record.file, "site": record.site}
                query = urlencode({"file": record.file, "site": record.site})
                click.secho(f"{self._url}/#/session?{query}", dim=True, err=True)
            case "backfill_end":
                await self._send(*self._unanswered)
            case "response" if self._unanswered.pop(record.id, None):
                if not record.success:
                    answer.fail(record.error)
                elif record.id == "stop":
                    answer.abort()
                elif (record.data or {}).get("disposition") == "handled":
                    answer.settle()  # an extension's command, which starts no run
        self._deadline = now + _PATIENCE_SECONDS

    async def _send(self, *ids: str) -> None:
        for id_ in ids:
            if self._socket is not None and (command := self._unanswered.get(id_)):
                with suppress(WebSocketException):  # it is sent again on the next connection
                    await self._socket.send(encode(command | {"id": id_}))

    def _stop(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._unanswered["stop"] = {"type": "stop"}
        self._tasks.spawn(self._send("stop"))
