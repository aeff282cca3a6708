"""The `/` commands of pi's terminal interface. To pi's RPC mode they are words for the model."""

import re

from pibus_proto.errors import Refusal
from pibus_runner.commands.queries import commands_in
from pibus_runner.session.session import Session

_IN_TERMINAL = "run pi in a terminal"
EQUALS = {
    "bug": _IN_TERMINAL,
    "changelog": _IN_TERMINAL,
    "clone": "send the command clone",
    "compact": "send the command compact",
    "copy": "send the command get_last_assistant_text",
    "debug": _IN_TERMINAL,
    "export": "GET /api/export",
    "fork": "send the command fork",
    "hotkeys": _IN_TERMINAL,
    "import": _IN_TERMINAL,
    "login": "POST /api/providers/sign-in",
    "logout": "DELETE /api/providers",
    "model": "send the command set_model",
    "name": "send the command set_session_name",
    "new": "send the command new_session",
    "quit": "POST /api/agents/stop",
    "reload": "send the command reload",
    "resume": "send the command switch_session",
    "scoped-models": _IN_TERMINAL,
    "session": "send the command get_session_stats",
    "settings": _IN_TERMINAL,
    "share": _IN_TERMINAL,
    "thinking": "send the command set_thinking_level",
    "tree": "send the command navigate_tree",
    "trust": "POST /api/project/trust",
}
_COMMAND = re.compile(r"/([a-z-]{1,20})(?:\s|$)")


async def refuse_built_in(message: str, session: Session) -> None:
    """Unless an extension or a template has taken the name."""
    if (found := _COMMAND.match(message)) and (name := found[1]) in EQUALS:
        known = await commands_in((await session.ensure_agent()).connection)
        if all(command["name"] != name for command in known["commands"]):
            cause = (
                f"/{name} is a command of pi's terminal interface; here, {EQUALS[name]}. "
                "To send it to the model, put a space before it."
            )
            raise Refusal("bad_request", cause, "built_in", name)
