"""The runner's part: it starts holders, claims those of its machine, and passes requests on."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from pibus_proto import subjects
from pibus_proto.api import terminals_api as api
from pibus_proto.errors import Refusal
from pibus_proto.wire import encode
from pibus_runner.pi.environment import for_agent
from pibus_runner.projects.files import printable
from pibus_runner.site_requests import SiteRequests
from pibus_runner.socket_folder import socket_folder
from pibus_runner.terminals import shell, wire
from pibus_runtime.service.process import Service
from pibus_runtime.service.process_log import log
from pibus_runtime.site.store import SessionStore

MAX_TERMINALS = 64
_LOOK_SECONDS = 2.0
_ANSWER_SECONDS = 1.0
_END_SECONDS = 2.0


class Terminals:
    def __init__(self, service: Service, store: SessionStore, pi: list[str]) -> None:
        self._service, self._bus, self._store, self._pi = service, service.bus, store, pi
        self._prefix = f"terminal.{wire.VERSION}.{subjects.token(store.site, str(store.root))}."
        self._claims: dict[str, asyncio.StreamWriter] = {}
        self._claiming = asyncio.Lock()
        self._children: list[subprocess.Popen[bytes]] = []

    async def serve(self, requests: SiteRequests) -> None:
        try:
            await self._claim_all()
        except OSError as error:
            log.warning("terminals cannot be opened", cause=str(error))
        await self._bus.serve(api.LIST, self._service.id, self._list)
        await requests.serve(api.OPEN, self._open)
        self._bus.tasks.spawn(self._keep_claiming())

    async def end_all(self) -> None:
        """But for those that another runner has claimed too."""
        async with self._claiming:
            claims = [claim for claim in self._claims.values() if not claim.is_closing()]
            for claim in claims:
                claim.write(b"\n")
            with suppress(TimeoutError):
                async with asyncio.timeout(_END_SECONDS):
                    await asyncio.gather(*(c.wait_closed() for c in claims), return_exceptions=True)

    def _address(self, id_: str) -> Path:
        return socket_folder() / f"{self._prefix}{id_}"

    async def _open(self, request: api.NewTerminal) -> api.Terminal:
        cwd, id_ = self._store.existing_project(request.cwd), secrets.token_hex(8)
        if len(self._claims) >= MAX_TERMINALS:
            cause = f"{MAX_TERMINALS} terminals are open. Close one first."
            raise Refusal("too_many", cause, "too_many_terminals", MAX_TERMINALS)
        programs = self._service.settings.home / "terminal-bin.v1"
        shell.provide_pi(programs, self._pi)
        program = shell.users_shell(os.environ)
        environment = shell.for_terminal(os.environ, programs)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._address(id_)))
            listener.listen()
            size = request.columns, request.rows
            self._start(wire.Start(str(cwd), size, program, environment, listener.fileno()))
        await self._claim_all()
        try:
            terminal = await self._describe(id_)
        except Refusal:
            raise Refusal("conflict", f"{program} could not be started in {cwd}.") from None
        await self._bus.announce(api.TerminalsChanged(self._store.site))
        return terminal

    def _start(self, start: wire.Start) -> None:
        # Not asyncio's subprocess, which is killed when its event loop closes.
        holder = subprocess.Popen(
            [sys.executable, "-m", "pibus_runner.terminals.holder"],
            cwd="/",
            env=for_agent(os.environ),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[start.listener],
            start_new_session=True,
        )
        self._children.append(holder)
        assert holder.stdin
        with holder.stdin:
            holder.stdin.write(encode(start))

    async def _keep_claiming(self) -> None:
        """Another runner of this machine may open a terminal, and then end."""
        while not self._service.stopping.is_set():
            with suppress(OSError):
                await self._claim_all()
            self._children = [child for child in self._children if child.poll() is None]
            await asyncio.sleep(_LOOK_SECONDS)

    async def _claim_all(self) -> None:
        async with self._claiming:
            for address in socket_folder().glob(f"{self._prefix}*"):
                if (id_ := address.name.removeprefix(self._prefix)) not in self._claims:
                    try:
                        await self._claim(id_)
                    except (ConnectionRefusedError, FileNotFoundError):
                        address.unlink(missing_ok=True)  # its holder was killed

    async def _claim(self, id_: str) -> None:
        reader, writer = await asyncio.open_unix_connection(self._address(id_))
        writer.write(encode(wire.Claim()) + b"\n")
        self._claims[id_] = writer
        subscriptions = [
            await self._bus.serve(api.READ, id_, lambda request: self._ask(id_, request)),
            await self._bus.serve(api.WRITE, id_, lambda request: self._ask(id_, request)),
            await self._bus.serve(api.END, id_, lambda _: self._ask(id_, wire.End())),
        ]

        async def forget_at_its_end() -> None:
            with suppress(ConnectionError):
                await reader.read()
            writer.close()
            await self._bus.announce(api.TerminalsChanged(self._store.site))
            await asyncio.sleep(_END_SECONDS)  # its readers are told
            del self._claims[id_]
            await self._bus.unsubscribe(*subscriptions)

        self._bus.tasks.spawn(forget_at_its_end())

    async def _ask(self, id_: str, request: wire.Request) -> bytes:
        with suppress(ConnectionError, FileNotFoundError):
            reader, writer = await asyncio.open_unix_connection(self._address(id_))
            try:
                writer.write(encode(request) + b"\n")
                if answer := await reader.read():
                    return answer
            finally:
                writer.close()
        raise Refusal("not_found", "That terminal has ended.", "no_terminal")

    async def _describe(self, id_: str) -> api.Terminal:
        found = msgspec.json.decode(await self._ask(id_, wire.Describe()), type=wire.Description)
        terminal = api.Terminal(
            id_, found.cwd, found.started_at, "", found.foreground != found.shell
        )
        with suppress(psutil.Error):
            terminal.program = printable(psutil.Process(found.foreground).name())
        return terminal

    async def _list(self, query: api.TerminalQuery) -> api.Terminals:
        cwd = None if query.cwd is None else str(self._store.project(query.cwd))
        asked = [asyncio.wait_for(self._describe(id_), _ANSWER_SECONDS) for id_ in self._claims]
        answers = await asyncio.gather(*asked, return_exceptions=True)
        found = [each for each in answers if isinstance(each, api.Terminal)]
        return api.Terminals([terminal for terminal in found if cwd in (None, terminal.cwd)])
