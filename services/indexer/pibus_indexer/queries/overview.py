"""A session at a glance: its tree, and the turns of one branch."""

from collections import Counter
from typing import Literal

from pibus_indexer.follow.open_session import OpenSession
from pibus_indexer.format.entries import Entry, blocks, milliseconds, preview, text_of
from pibus_indexer.format.tree import NONE, BranchRanges, Kind
from pibus_indexer.pace import Pace
from pibus_proto.api.history_api import BranchOutline, SessionTree, TreeNode, TreeQuery, Turn

_CHARACTERS = 120
_TURNS: dict[Kind, Literal["prompt", "compaction"]] = {
    Kind.USER: "prompt",
    Kind.COMPACTION: "compaction",
}
_LANDMARKS = (*_TURNS, Kind.BRANCH_SUMMARY)
_SAID = frozenset({*_LANDMARKS, Kind.ASSISTANT, Kind.MESSAGE})


async def outline(session: OpenSession, site: str, leaf_id: str | None) -> BranchOutline:
    tree, branch = session.tree, session.branch(leaf_id)
    turns: list[Turn] = []
    pace = Pace()
    for index, number in tree.select(branch, *_TURNS):
        entry = session.entry(number)
        kind, at = _TURNS[Kind(tree.kinds[number])], milliseconds(entry.timestamp)
        turns.append(Turn(entry.id, kind, index, _text(entry), at))
        await pace.step()
    return BranchOutline(site, session.key, tree.id(branch.leaf), len(branch), turns)


async def session_tree(session: OpenSession, site: str, query: TreeQuery) -> SessionTree:
    tree, count = session.tree, session.indexed.count
    active = session.branch(None)
    parents = [tree.parent(number) for number in range(count)]
    order = _parents_first(parents, active)
    on_branch = set(active)
    pace = Pace()
    labels: dict[str, str] = {}
    for _, number in tree.select(BranchRanges([range(count)] if count else []), Kind.LABEL):
        entry = session.entry(number)
        labels[entry.target_id] = entry.label
        await pace.step()

    nearest = {NONE: NONE}
    """Each entry itself or, if it is left out as internal, its nearest ancestor that is not."""
    for number in order:
        counts = query.internal or tree.kinds[number] in _SAID or labels.get(tree.id(number))
        nearest[number] = number if counts else nearest[parents[number]]
    children = Counter(nearest[parents[number]] for number in order if nearest[number] == number)
    above: dict[int, tuple[int, int]] = {NONE: (NONE, 0)}
    """For the children of each entry: their nearest ancestor that is shown, and the gap to it."""
    nodes: dict[int, TreeNode] = {}
    for number in order:
        shown, hidden = above[parents[number]]
        label = labels.get(tree.id(number)) if labels else None
        plain = children[number] == 1 and tree.kinds[number] not in _LANDMARKS
        passed = plain and not label and number != nearest[session.leaf]
        if (query.brief and passed) or nearest[number] != number:
            above[number] = shown, hidden + 1
            continue
        above[number] = number, 0
        entry = session.entry(number)
        nodes[number] = TreeNode(
            id=entry.id,
            parent_id=tree.id(shown) or None,
            type=entry.type,
            role=entry.message.role if entry.message else None,
            text=_text(entry),
            label=label or None,
            at=milliseconds(entry.timestamp),
            active=number in on_branch,
            hidden=hidden,
        )
        await pace.step()
    return SessionTree(site, session.key, tree.id(session.leaf), [nodes[n] for n in sorted(nodes)])


def _parents_first(parents: list[int], active: BranchRanges) -> list[int]:
    """Order the entries so. A cycle is cut in `parents`, where the transcript cuts it."""
    order = list(active)
    if order:
        parents[order[0]] = NONE
    placed = {NONE, *order}
    for number in range(len(parents)):
        path: dict[int, None] = {}
        while number not in placed:
            path[number] = None
            if parents[number] in path:
                parents[number] = NONE
            number = parents[number]
        placed.update(path)
        order.extend(reversed(path))
    return order


def _text(entry: Entry) -> str:
    if said := entry.message:
        text = text_of(said.content) or said.command or said.error_message
        text = text or ", ".join(str(b.name or b.type) for b in blocks(said.content))
    else:
        text = entry.summary or text_of(entry.content) or entry.name or entry.label
        text = text or entry.model_id or entry.thinking_level or entry.custom_type
    return preview(text, _CHARACTERS)
