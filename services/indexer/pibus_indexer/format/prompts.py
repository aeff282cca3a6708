"""What a user typed, apart from the skill and the files that were put around it."""

import re
from typing import NamedTuple

_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n(.*?)\n</skill>(?:\n\n|\Z)', re.S)
_FILE = re.compile(r'(?:\A|\n\n)<file name="([^"\n]*)">\n?')


class PromptParts(NamedTuple):
    typed: str
    """With `/skill:NAME` where pi has put in a skill's text."""
    skill: str
    files: list[tuple[str, str]]
    """Names and contents."""

    @property
    def title(self) -> str:
        return self.typed.strip() or ", ".join(name for name, _ in self.files)


def take_apart(text: str) -> PromptParts:
    skill = _SKILL.match(text)
    typed, *rest = _FILE.split(text[skill.end() :] if skill else text)
    contents = (content.rstrip().removesuffix("</file>") for content in rest[1::2])
    files = list(zip(rest[::2], contents, strict=True))
    if skill:
        return PromptParts(f"/skill:{skill[1]} {typed}", skill[2], files)
    return PromptParts(typed, "", files)
