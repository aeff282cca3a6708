"""Every command, and how it is carried out. One that has no row goes to pi as it is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pibus_proto.api.runner_api import Outcome
from pibus_runner.commands import bridged, commit_message, extensions, handlers, messages
from pibus_runner.commands.call import Call
from pibus_runner.commands.moves import Moves
from pibus_runner.commands.queries import Queries
from pibus_runner.commands.reloads import Reloads
from pibus_runner.commands.restores import Restores
from pibus_runner.session.session import Session

Kind = Literal["query", "message", "action", "end"]
"""A query changes nothing and leaves no receipt. A message is stored before it is carried out.
An action runs at most once. What ends work is taken even during a drain or with the store full."""


@dataclass(frozen=True)
class Row:
    kind: Kind = "action"
    handle: Callable[[Call, Session], Awaitable[Outcome]] = handlers.pass_to_pi
    """Gets the session, which this runner then owns."""
    without_agent: Callable[[Call], Awaitable[Outcome | None]] | None = None
    """Tried first if the session has no agent, so that none is started."""
    without_session: Callable[[Call], Awaitable[Outcome | None]] | None = None
    """Tried first, whether or not there is an agent."""
    before: Callable[[Call], Awaitable[None]] | None = None
    """Runs while the command does not yet hold the agent, and so may retire it."""

    @property
    def runs_in_drain(self) -> bool:
        return self.kind in ("query", "end")


def make_table(
    queries: Queries, moves: Moves, restores: Restores, reloads: Reloads
) -> Callable[[str], Row]:
    """The commands that move the socket are those of `moves`; the gateway knows them as `MOVES`."""
    done = handlers.nothing_to_do
    rows = {
        "prompt": Row("message", messages.send, before=reloads.look),
        "steer": Row("message", messages.send),
        "follow_up": Row("message", messages.send),
        "resume": Row("action", messages.resume),
        "edit_message": Row("action", messages.edit),
        "remove_messages": Row("action", messages.remove),
        "clear_queue": Row("action", messages.clear_queue, queries.empty_queue),
        "stop": Row("end", handlers.stop),
        "abort": Row("end", handlers.abort, done),
        "abort_start": Row("end", handlers.abort_start, done),
        "abort_bash": Row("end", without_agent=done),
        "abort_retry": Row("end", without_agent=done),
        "extension_ui_response": Row("end", handlers.answer_dialog, done),
        "extension_keys": Row("query", extensions.send_keys, done),
        "get_card": Row("query", extensions.card, extensions.no_card),
        "end_background": Row("end", extensions.end_job, done),
        "bash": Row("action", handlers.bash),
        "compact": Row("action", handlers.compact),
        "navigate_tree": Row("action", restores.navigate_tree),
        "restore_files": Row("action", restores.restore_files),
        "revert_change": Row("action", restores.revert_change),
        "set_approval": Row("action", handlers.set_approval),
        "allow_always": Row("end", bridged.allow_always),
        "generate_name": Row("action", bridged.generate_name),
        "draft_commit_message": Row("action", commit_message.draft),
        "set_model": Row("action", handlers.set_model),
        "warm": Row("action", lambda call, _: done(call), queries.warm),
        "get_state": Row("query", without_agent=queries.state),
        "get_commands": Row(
            "query", handlers.commands_of_agent, queries.commands, before=reloads.look
        ),
        "get_instructions": Row(
            "query", handlers.instructions_of_agent, queries.instructions, before=reloads.look
        ),
        "reload": Row("action", reloads.reload),
        "get_available_models": Row("query", handlers.models_of_agent, queries.models),
        "get_available_thinking_levels": Row("query", without_agent=queries.thinking_levels),
        "switch_session": Row("action", without_session=moves.switch),
        "new_session": Row("action", moves.branch_off, without_session=moves.new),
        "fork": Row("action", moves.branch_off),
        "clone": Row("action", moves.branch_off),
        "fork_to_folder": Row("action", moves.fork_to_folder),
    }
    return lambda name: rows.get(name) or Row("query" if name.startswith("get_") else "action")
