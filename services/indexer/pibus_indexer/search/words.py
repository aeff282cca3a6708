"""Text as a search compares it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate

import stringzilla

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_REWORDED = re.compile(r'[\x00-\x20"\\/:\ufffd]')
"""What a file may have in another way: by an escape, as bad bytes, or in a skill's markup."""
_ESCAPED = re.compile(rb"\\u(?!00[01])")
_ASCII, _NOT_ASCII_BYTES = bytes(range(128)), bytes(range(128, 256))
_LOWER_CASE = bytes(range(256)).lower()
_WINDOW_BYTES = 512
_MOST_PIECES = 4

_BEFORE, _AFTER = 60, 140  # characters of a snippet


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        self[code] = unicodedata.normalize("NFC", _ACCENTS.sub("", plain))
        return self[code]


_FOLDED = _Folded()


def tidy(text: str) -> str:
    """One line, one space between words, and one way of writing each letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Drop case, accents and width, character by character."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDED), text)
    return text.lower()


class SearchText:
    """What was typed. It is only ever compared, never parsed."""

    def __init__(self, query: str, any_order: bool) -> None:
        text = fold(tidy(query)).strip()
        self.terms = list(dict.fromkeys(text.split() if any_order else [text] if text else []))
        pieces = sorted(filter(None, _REWORDED.split(text)), key=len, reverse=True)[:_MOST_PIECES]
        self._pieces = [piece.encode(errors="replace") for piece in pieces]
        self._characters = set("".join(pieces))

    def may_be_in(self, data: bytes) -> bool:
        """Rule out most JSON without parsing it."""
        lower = stringzilla.translate(data, _LOWER_CASE)
        if all(stringzilla.contains(lower, piece) for piece in self._pieces):
            return True
        if (at := stringzilla.find(data, rb"\u")) >= 0 and _ESCAPED.search(data, at):
            return True
        others = _beyond_ascii(data)
        return not unicodedata.is_normalized("NFC", others) or any(map(self._hides, set(others)))

    def _hides(self, character: str) -> bool:
        """Whether it can be part of a match that shows only after folding."""
        folded = _FOLDED[ord(character)]
        return folded != character and not (folded and self._characters.isdisjoint(folded))

    def snippet(self, text: str) -> list[str] | None:
        """Text around the first match, with matches at the odd places. None without a match."""
        text = tidy(text)
        folded = fold(text)
        starts = [folded.find(term) for term in self.terms]
        if min(starts) < 0:
            return None
        first = _unfolded(text, min(starts))
        reach = max(map(len, self.terms)) + _AFTER
        start, stop = max(first - _BEFORE, 0), first + reach
        window = text[start:stop]
        ends = list(accumulate(len(_FOLDED[ord(character)]) for character in window))
        longest_first = sorted(self.terms, key=len, reverse=True)
        edges = [0]
        for match in re.finditer(f"(?:{'|'.join(map(re.escape, longest_first))})+", fold(window)):
            begin = max(bisect_right(ends, match.start()), edges[-1])
            edges += begin, bisect_left(ends, match.end()) + 1
        parts = [window[a:b] for a, b in zip(edges, [*edges[1:], len(window)], strict=True)]
        parts[0] = "…" * (start > 0) + parts[0]
        parts[-1] += "…" * (stop < len(text))
        return parts


def _beyond_ascii(data: bytes) -> str:
    """The characters that are not ASCII. Most of a session has none, and is leapt over."""
    windows, at = [], 0
    while at < len(data) and (at := stringzilla.find_first_of(data, _NOT_ASCII_BYTES, at)) >= 0:
        windows.append(data[at : (at := at + _WINDOW_BYTES)])
    return b"".join(windows).translate(None, _ASCII).decode(errors="replace")


def _unfolded(text: str, at: int) -> int:
    """The character of `text` that is at this place after folding."""
    if len(fold(text[:at])) == at:
        return at
    return bisect_right(range(len(text)), at, key=lambda n: len(fold(text[:n]))) - 1
