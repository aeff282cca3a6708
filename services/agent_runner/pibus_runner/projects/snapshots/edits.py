"""Changes to files as data, and what it takes to make or reverse a row of them. No I/O."""

import stat
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec import Struct


class Content(Struct, frozen=True, array_like=True):
    blob: str
    mode: int
    """As `lstat` has it."""

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Edit(Struct, frozen=True, array_like=True):
    """None stands for no file."""

    path: bytes
    old: Content | None
    new: Content | None

    @property
    def reversed(self) -> "Edit":
        return Edit(self.path, self.new, self.old)


@dataclass
class Plan:
    edits: list[Edit] = field(default_factory=list)
    """From the files as they are now."""
    conflicts: list[bytes] = field(default_factory=list)
    unrecorded: list[bytes] = field(default_factory=list)
    """Left alone, since that would destroy something that no snapshot holds."""


def folders_above(path: bytes) -> Iterator[bytes]:
    """Innermost first."""
    while path := path.rpartition(b"/")[0]:
        yield path


def is_among(path: bytes, unrecorded: Container[bytes]) -> bool:
    """A folder that is unrecorded as a whole ends in a slash."""
    return path in unrecorded or any(above + b"/" in unrecorded for above in folders_above(path))


def net(edits: Iterable[Edit]) -> list[Edit]:
    """For each path, from before its first edit to after its last."""
    whole: dict[bytes, Edit] = {}
    for edit in edits:
        whole[edit.path] = Edit(edit.path, whole.get(edit.path, edit).old, edit.new)
    return [edit for _, edit in sorted(whole.items()) if edit.old != edit.new]


def plan(
    edits: Iterable[Edit], now: Mapping[bytes, Content], unrecorded: Collection[bytes]
) -> Plan:
    """Make the edits in turn. One that meets a file that it does not expect is a conflict."""
    edits = list(edits)
    wanted: dict[bytes, Content | None] = {}
    conflicts: set[bytes] = set()
    touched = {edit.path for edit in net(edits)}
    for edit in (edit for edit in edits if edit.path in touched):
        if wanted.get(edit.path, now.get(edit.path)) not in (edit.old, edit.new):
            conflicts.add(edit.path)
        wanted[edit.path] = edit.new

    holding = {above for path in unrecorded for above in folders_above(path)}

    def is_blocked(path: bytes) -> bool:
        is_below_a_file = any(above in unrecorded for above in folders_above(path))
        return is_among(path, unrecorded) or path in holding or is_below_a_file

    blocked = {path for path in wanted if path not in now and is_blocked(path)}
    wanted = {path: content for path, content in wanted.items() if path not in blocked}
    # Someone has put a file where a folder has to be, or a folder where a file has to be.
    created = {path for path, content in wanted.items() if content and path not in now}
    in_the_way = {above for path in created for above in folders_above(path) if above in now}
    if created:
        in_the_way |= {path for path in now if not created.isdisjoint(folders_above(path))}
    for path in in_the_way - wanted.keys():
        wanted[path] = None
        conflicts.add(path)
    made = net(Edit(path, now.get(path), content) for path, content in wanted.items())
    return Plan(made, [edit.path for edit in made if edit.path in conflicts], sorted(blocked))
