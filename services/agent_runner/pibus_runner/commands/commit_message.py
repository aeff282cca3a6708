"""A commit's message, drafted by the session's model outside the conversation."""

from pathlib import Path

from pibus_proto.api.repository_api import CommitDraft
from pibus_proto.api.runner_api import Outcome
from pibus_proto.errors import Refusal
from pibus_runner.commands.call import Call
from pibus_runner.pool.pool import folder_of
from pibus_runner.projects import changes
from pibus_runner.projects.repository.checkout import WorkTree
from pibus_runner.projects.repository.commits import choose
from pibus_runner.session.session import Session

_SYSTEM = (
    "Write the git commit message for the changes below. Give a short subject line in the style "
    "and language of the recent ones, and a body only if the subject leaves the reason unclear. "
    "Reply with the message alone, without quotes or a code fence."
)
_NAMED_FILES = 100
_SHOWN_FILES = 20
_DIFF_CHARACTERS = 12_000  # fits the smallest windows in use
_ANSWER_TOKENS = 2000  # with room for a model that thinks first


async def draft(call: Call, session: Session) -> Outcome:
    prompt = await _describe(folder_of(call.ref), call.fields(CommitDraft).paths)
    await session.ensure_agent(saving=True)  # its cost is an entry
    agent = await session.agent_with_model()
    call.dispatched.set()
    question = {"system": _SYSTEM, "prompt": prompt, "maxTokens": _ANSWER_TOKENS, "kind": "commit"}
    if not (message := (await agent.connection.call("ask_model", str, question)).strip()):
        raise Refusal("conflict", "The model gave no message.")
    return call.done({"message": message})


async def _describe(folder: Path, paths: list[str] | None) -> str:
    tree = await WorkTree.open(folder)
    chosen = choose((await changes.listed(folder)).files, paths)
    recent = await tree.line("rev-list", "--max-count=8", "--no-merges", "--oneline", "HEAD", "--")
    parts = ["Recent subjects:", *(line.partition(" ")[2][:200] for line in recent.split("\n"))]
    for number, change in enumerate(chosen[:_NAMED_FILES]):
        parts.append(f"\n{change.kind}: {change.path}")
        if number < _SHOWN_FILES:
            lines = (await changes.patch(folder, change.path)).lines
            text = "\n".join("…" if n.sign == "gap" else n.sign + n.text for n in lines)
            parts.append(text[: _DIFF_CHARACTERS // min(len(chosen), _SHOWN_FILES)])
    return "\n".join(parts)
