"""Answers for a session that has no agent, from its file, its log or a spare pi."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pibus_proto.api import site_api
from pibus_proto.api.packages_api import Instructions
from pibus_proto.api.runner_api import Outcome
from pibus_proto.api.site_api import FileQuery
from pibus_proto.records import SessionState
from pibus_runner.commands.call import Call, outcome
from pibus_runner.pi import bridging
from pibus_runner.pi.connection import Connection
from pibus_runner.pi.spares import Spares
from pibus_runner.session.unsaved_settings import UnsavedSettings
from pibus_runtime.bus.client import RESTART_SECONDS
from pibus_runtime.log.store import Log

T = TypeVar("T")


async def commands_in(pi: Connection) -> dict[str, list[dict[str, Any]]]:
    """The bridge's own command is not among those that users are offered."""
    listed = (await pi.request("get_commands", dict[str, list[dict[str, Any]]]))["commands"]
    return {"commands": [each for each in listed if each["name"] != bridging.NAME]}


async def models_in(pi: Connection) -> object:
    models = await pi.request("get_available_models", dict[str, Any])
    return models | {"enabledModels": await pi.call("enabled_models", object)}


async def instructions_in(pi: Connection) -> Instructions:
    return await pi.call("instructions", Instructions)


class Queries:
    def __init__(self, log: Log, spares: Spares, default_cwd: Path) -> None:
        self._log = log
        self._spares = spares
        self._default_cwd = default_cwd

    async def empty_queue(self, call: Call) -> Outcome:
        return call.done({"steering": [], "followUp": []})

    async def warm(self, call: Call) -> Outcome:
        if (cwd := Path(call.ref.cwd)).is_dir():
            self._log.bus.tasks.spawn(self._spares.prepare(cwd, Path(call.ref.file)))
        return call.done()

    async def commands(self, call: Call) -> Outcome:
        return call.done(await self._from_spare(call, commands_in))

    async def instructions(self, call: Call) -> Outcome:
        return call.done(await self._from_spare(call, instructions_in))

    async def models(self, call: Call) -> Outcome:
        return call.done(await self._from_spare(call, models_in))

    async def thinking_levels(self, call: Call) -> Outcome | None:
        if Path(call.ref.file).exists() or await self._last_state(call):
            return None  # a spare knows the levels of the default model only
        return outcome(await self._from_spare(call, lambda pi: pi.ask(call.body)))

    async def state(self, call: Call) -> Outcome:
        is_saved = Path(call.ref.file).exists()
        return call.done(await (self._saved_state if is_saved else self._new_state)(call))

    async def _from_spare(self, call: Call, ask: Callable[[Connection], Awaitable[T]]) -> T:
        call.dispatched.set()
        cwd = Path(call.ref.cwd)
        return await self._spares.ask(cwd if cwd.is_dir() else self._default_cwd, ask)

    async def _last_state(self, call: Call) -> SessionState | None:
        return UnsavedSettings.of((await self._log.load(call.ref.key))[0]).state

    async def _new_state(self, call: Call) -> dict[str, Any]:
        state = await self._from_spare(call, lambda pi: pi.request("get_state", dict[str, Any]))
        if state.get("sessionFile") != call.ref.file:
            del state["sessionId"]  # the spare's own; pi gives this session one when it loads it
        chosen = msgspec.to_builtins(await self._last_state(call) or {})
        state |= {name: value for name, value in chosen.items() if name != "type" and value}
        return state | {"sessionFile": call.ref.file}

    async def _saved_state(self, call: Call) -> dict[str, Any]:
        saved = await self._log.bus.call(
            site_api.SAVED_STATE, call.ref.site, FileQuery(call.ref.file), patience=RESTART_SECONDS
        )
        last = await self._last_state(call) or SessionState()
        # The file only names the model. The last agent described it in full.
        known = saved.model and last.model and last.model.get("id") == saved.model.get("id")
        state = {
            "model": last.model if known else saved.model,
            "thinkingLevel": saved.thinking_level,
            "isStreaming": False,
            "isCompacting": False,
            "steeringMode": last.steering_mode,
            "followUpMode": last.follow_up_mode,
            "sessionFile": call.ref.file,
            "sessionId": saved.session_id,
            "sessionName": saved.session_name,
            "autoCompactionEnabled": last.auto_compaction_enabled,
            "messageCount": saved.message_count,
            "pendingMessageCount": 0,
        }
        return {name: value for name, value in state.items() if value is not None}
