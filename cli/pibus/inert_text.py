"""Showing a session's text, which must not steer the terminal."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LINE_CHARACTERS = 200


def inert(text: str) -> str:
    """Line feeds and tabs stay."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    line = inert(" ".join(text[: _LINE_CHARACTERS * 10].split()))
    return line if len(line) <= _LINE_CHARACTERS else f"{line[: _LINE_CHARACTERS - 1]}…"
