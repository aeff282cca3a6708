"""Commands that are answered without the session's agent, and so never start it."""

from pathlib import Path
from typing import Any

import msgspec

from pibus_proto import commands
from pibus_proto.api import site_api
from pibus_proto.api.runner_api import Outcome
from pibus_proto.api.site_api import FileQuery
from pibus_proto.records import SessionState
from pibus_runner.commands.calls import Call, outcome
from pibus_runner.pi import bridging, responses
from pibus_runner.pool.pool import Pool
from pibus_runner.session.unsaved_settings import Choices
from pibus_runtime.bus.client import RESTART_SECONDS, Bus

_OF_THE_PROJECT = {"get_available_models", "get_commands"}
_NOTHING_TO_DO = {"abort", "abort_bash", "abort_retry", "extension_ui_response"}


async def answer(call: Call, pool: Pool, bus: Bus, has_agent: bool) -> Outcome | None:
    """Return None for a command that needs the session."""
    store, file, cwd = pool.site.store, Path(call.ref.file), Path(call.ref.cwd)
    match call.name:
        case "switch_session":
            path = call.fields(commands.SwitchSession).session_path
            return call.moved(await pool.site.locate(FileQuery(path)))
        case "new_session" if not call.fields(commands.NewSession).parent_session:
            cwd = store.existing_project(call.ref.cwd)
            return call.moved(await pool.reserve(cwd, pool.spares.reserve_file(cwd)))
        case "warm":
            if not has_agent and cwd.is_dir():
                bus.tasks.spawn(pool.spares.prepare(cwd, file))
            return call.done()
    if has_agent:
        return None
    if call.name in _NOTHING_TO_DO:
        return call.done()
    if call.name == "clear_queue":
        return call.done({"steering": [], "followUp": []})
    if call.name == "get_state" and file.exists():
        return call.done(await _saved_state(call, pool, bus))
    if call.name == "get_state":
        return call.done(await _new_state(call, pool))
    # A spare knows the levels of the default model only.
    of_the_default = (
        call.name == "get_available_thinking_levels"
        and not file.exists()
        and await _last_state(call, pool) is None
    )
    if call.name in _OF_THE_PROJECT or of_the_default:
        return outcome(without_bridge(call.name, await _ask_spare(call, pool)))
    return None


def without_bridge(name: str, response: bytes) -> bytes:
    """Keep the bridge's own command out of what users are offered."""
    if name != "get_commands":
        return response
    listed = responses.data_of(response, dict[str, list[dict[str, Any]]])["commands"]
    return responses.success(name, {"commands": [c for c in listed if c["name"] != bridging.NAME]})


async def _ask_spare(call: Call, pool: Pool) -> bytes:
    call.dispatched.set()
    cwd = Path(call.ref.cwd)
    return await pool.spares.ask(cwd if cwd.is_dir() else pool.site.store.default_cwd, call.body)


async def _new_state(call: Call, pool: Pool) -> dict[str, Any]:
    state = responses.data_of(await _ask_spare(call, pool), dict[str, Any])
    if state.get("sessionFile") != call.ref.file:
        del state["sessionId"]  # the spare's own; pi gives this session one when it loads it
    chosen = msgspec.to_builtins(await _last_state(call, pool) or {})
    state |= {name: value for name, value in chosen.items() if name != "type" and value}
    return state | {"sessionFile": call.ref.file}


async def _last_state(call: Call, pool: Pool) -> SessionState | None:
    return Choices.of((await pool.registry.log.load(call.ref.key))[0]).state


async def _saved_state(call: Call, pool: Pool, bus: Bus) -> dict[str, Any]:
    saved = await bus.call(
        site_api.SAVED_STATE, call.ref.site, FileQuery(call.ref.file), patience=RESTART_SECONDS
    )
    last = await _last_state(call, pool) or SessionState()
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
