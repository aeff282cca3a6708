"""What pi derives from a branch when it resumes it."""

from collections.abc import Callable

from pibus_indexer.format.entries import NULL, Entry, model_of
from pibus_indexer.format.tree import NONE, BranchRanges, Kind, Tree

Read = Callable[[int], Entry]
"""Gives the entry with this number."""

_SPOKEN = (Kind.USER, Kind.ASSISTANT, Kind.MESSAGE)


def model(tree: Tree, branch: BranchRanges, read: Read) -> tuple[str, str] | None:
    number = tree.last(branch, Kind.MODEL, Kind.ASSISTANT)
    return None if number == NONE else model_of(read(number))


def thinking_level(tree: Tree, branch: BranchRanges, read: Read) -> str:
    number = tree.last(branch, Kind.THINKING)
    return "off" if number == NONE else read(number).thinking_level


def message_count(tree: Tree, branch: BranchRanges, read: Read) -> int:
    """How many messages the model is given: what follows the latest compaction's cut."""
    number = tree.last(branch, Kind.COMPACTION)
    count = 0
    if (index := branch.index(number)) is not None:
        compaction = read(number)
        kept = branch.index(tree.search(compaction.first_kept_entry_id))
        start = index if kept is None else min(kept, index)
        # The compaction's own system message stands for those that it keeps.
        count += 1 + (compaction.system_message != NULL)
        count -= tree.count(branch.part(start, index), Kind.SYSTEM)
        branch = branch.part(start, len(branch))
    count += tree.count(branch, Kind.SYSTEM, *_SPOKEN)
    count += sum(bool(read(n).summary) for _, n in tree.select(branch, Kind.BRANCH_SUMMARY))
    edits = (read(n) for _, n in tree.select(branch, Kind.CONTEXT_EDIT))
    omitted = {edit.target_id: edit.replacement == NULL for edit in edits}
    if omitted:
        count -= sum(omitted.get(tree.id(n), False) for _, n in tree.select(branch, *_SPOKEN))
    return count
