"""The commands that take the asking socket to another session."""

from pathlib import Path
from typing import Any

from pibus_proto import commands
from pibus_proto.api.runner_api import Outcome
from pibus_proto.api.site_api import FileQuery
from pibus_proto.errors import Refusal
from pibus_runner.commands.call import Call
from pibus_runner.commands.handlers import pis_id
from pibus_runner.pi import responses
from pibus_runner.pi.launcher import Launcher
from pibus_runner.pi.process import stopped_on_error
from pibus_runner.pi.spares import Spares
from pibus_runner.pool.pool import folder_of
from pibus_runner.session.session import PiSupply, Session
from pibus_runtime.site.service import Site


class Moves:
    def __init__(self, site: Site, launcher: Launcher, spares: Spares, supply: PiSupply) -> None:
        self._site = site
        self._launcher = launcher
        self._spares = spares
        self._supply = supply

    async def switch(self, call: Call) -> Outcome:
        path = call.fields(commands.SwitchSession).session_path
        return call.moved(await self._site.locate(FileQuery(path)))

    async def new(self, call: Call) -> Outcome | None:
        if call.fields(commands.NewSession).parent_session:
            return None  # only pi can write that into the header
        cwd = self._site.store.existing_project(call.ref.cwd)
        return call.moved(await self._site.reserve(cwd, self._spares.reserve_file(cwd)))

    async def branch_off(self, call: Call, session: Session) -> Outcome:
        """Run the command in a second pi: inside the first it would abort everyone's run."""
        cwd = folder_of(call.ref)
        file = self._launcher.new_file(cwd) if call.name == "new_session" else Path(call.ref.file)
        pi = await self._spares.take(cwd, file, session.notices.warn_of_pi)
        connection, body = pi.connection, call.body
        async with stopped_on_error(pi):
            connection.unread.clear()
            connection.on_dialog = session.dialogs.open  # an extension may want the move confirmed
            call.dispatched.set()
            if call.name == "fork":
                entry = await pis_id(connection, call.fields(commands.Fork).entry_id)
                body = responses.command("fork", entryId=entry)
            data = responses.data_of(await connection.ask(body), dict[str, Any])
        if data.get("cancelled"):
            await pi.stop()
            return call.done(data)
        connection.detach()
        return call.moved(await self._supply.adopt(pi), **data)

    async def fork_to_folder(self, call: Call, _: Session) -> Outcome:
        cwd = self._site.store.existing_project(call.fields(commands.ForkToFolder).cwd)
        if not Path(call.ref.file).exists():
            cause = "The session has no messages yet, so there is nothing to fork."
            raise Refusal("conflict", cause, "no_messages")
        pi = await self._launcher.start(cwd, Path(call.ref.file), "--fork")
        return call.moved(await self._supply.adopt(pi))
