"""JSON as pi reads models.json, with `//` comments and trailing commas, edited in place.

An edit touches only its own member: comments, order and layout stay as the user wrote them.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:\\.|[^"\\])*+"?'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass
class _Member:
    name: str
    start: int
    value: int
    end: int


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of the matches, so that every offset stays the same."""
    return pattern.sub(lambda found: found[0] if found[0][0] == '"' else " " * len(found[0]), text)


def _plain(text: str) -> str:
    return _blank(_LAST_COMMA, _blank(_COMMENT, text))


def parse(text: str) -> Any:
    return json.loads(_plain(text))


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object that opens there, and where it closes."""

    def skip(at: int) -> int:
        return found.end() if (found := _BETWEEN.match(plain, at)) else at

    members, at = [], skip(opening + 1)
    while plain[at] != "}":
        name, after = _DECODER.raw_decode(plain, at)
        _, end = _DECODER.raw_decode(plain, value := skip(after))
        members.append(_Member(name, at, value, end))
        at = skip(end)
    return members, at


def _section(text: str, section: str) -> tuple[list[_Member], int]:
    plain = _plain(text)
    outer, _ = _members(plain, plain.index("{"))
    return _members(plain, [member for member in outer if member.name == section][-1].value)


def _layout(text: str) -> tuple[str, str]:
    """The file's indentation and its line end."""
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    return unit, "\r\n" if "\r\n" in text else "\n"


def with_member(text: str, section: str, name: str, value: object) -> str:
    """Add a last member to the top-level object `section`."""
    members, closing = _section(text, section)
    unit, newline = _layout(text)
    lines = f"{json.dumps(name)}: {json.dumps(value, indent=unit, ensure_ascii=False)}".split("\n")
    added = "".join(f"{newline}{unit * 2}{line}" for line in lines)
    head = text[:closing].rstrip()
    if members and "," not in _blank(_COMMENT, text)[(end := members[-1].end) : closing]:
        head = f"{head[:end]},{head[end:]}"
    return f"{head}{added}{newline}{unit}{text[closing:]}"


def with_value(text: str, path: Sequence[str], value: object) -> str:
    """Replace the value that a path of names leads to."""
    plain = _plain(text)
    start = end = plain.index("{")
    for name in path:
        member = [member for member in _members(plain, start)[0] if member.name == name][-1]
        start, end = member.value, member.end
    unit, newline = _layout(text)
    lines = json.dumps(value, indent=unit, ensure_ascii=False).split("\n")
    return text[:start] + f"{newline}{unit * len(path)}".join(lines) + text[end:]


def without_member(text: str, section: str, name: str) -> str:
    while (members := _section(text, section)[0]) and name in (m.name for m in members):
        index = [member.name for member in members].index(name)
        member, code = members[index], _blank(_COMMENT, text)
        start, end = len(text[: member.start].rstrip()), member.end
        # Joining the rest of the line to a comment above would comment it out.
        if code[start - 1] == " " and text[end : end + 1] not in "\r\n":
            start = member.start
        if code[end:].lstrip().startswith(","):
            comma = code.index(",", end)
            text = text[:start] + text[end:comma] + text[comma + 1 :]
        elif index:
            comma = code.index(",", members[index - 1].end)
            text = text[:comma] + text[comma + 1 : start] + text[end:]
        else:
            text = text[:start] + text[end:]
    return text
