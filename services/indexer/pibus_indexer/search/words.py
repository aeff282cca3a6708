"""Text as a search compares it, and the words by which the index finds candidates.

A word is a run of letters and digits, or a run of punctuation. Whatever text contains a query has
words that contain the query's, so the index never misses a match; reading the entry confirms it.
Chinese, Japanese and Korean have no runs of a useful length: their words are all single
characters and all pairs.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NamedTuple

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_CJK_RUN = re.compile(f"[{_CJK}]+")
_PIECE = re.compile(rf"[^\W{_CJK}]+|[^\w\s\x00-\x1f\x7f{_CJK}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN = re.compile(r"[^ -!#-.0-\[\]-~]| ")  # what JSON may write in another way

_PART = 32
"""A long word is indexed as overlapping parts of twice this, so this much of a query finds it."""

_LETTERS = bytes(c if chr(c).isalnum() or c == ord("_") else 32 for c in range(128)) + bytes(128)
_PUNCTUATION = bytes(c if 32 < c < 127 and _LETTERS[c] == 32 else 32 for c in range(256))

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


def words_of(text: str) -> set[str]:
    found: set[str] = set()
    if not text.isascii():
        chunks = set(unicodedata.normalize("NFC", text).split())
        text = " ".join(filter(str.isascii, chunks))
        other = fold(" ".join(chunk for chunk in chunks if not chunk.isascii()))
        found.update(_PIECE.findall(other), *map(_grams, _CJK_RUN.findall(other)))
    # The same as `_PIECE` finds, several times faster.
    plain = text.lower().encode()
    found.update(plain.translate(_LETTERS).decode().split())
    found.update(plain.translate(_PUNCTUATION).decode().split())
    if found and max(map(len, found)) > 2 * _PART:
        for word in [word for word in found if len(word) > 2 * _PART]:
            found.remove(word)
            found.update(word[at : at + 2 * _PART] for at in range(0, len(word), _PART))
    return found


def is_gram(word: str) -> bool:
    """Such a word is only ever looked up whole."""
    return not word.isascii() and _CJK_RUN.match(word) is not None


def is_punctuation(word: str) -> bool:
    return re.match(r"\w", word) is None


def _grams(run: str) -> list[str]:
    return [*run, *map(str.__add__, run, run[1:])]


class Clue(NamedTuple):
    """A matching text has a word that contains `text`, and maybe `starts` or `ends` with it."""

    text: str
    starts: bool
    ends: bool


class SearchText:
    """What was typed. It is only ever compared, never parsed."""

    def __init__(self, query: str, any_order: bool) -> None:
        text = fold(tidy(query)).strip()
        self.terms = list(dict.fromkeys(text.split() if any_order else [text] if text else []))
        self._plain = max(_PLAIN.split(text), key=len).encode()

    def clues(self) -> list[Clue]:
        """The most telling first."""
        found: set[Clue] = set()
        for term in self.terms:
            for piece in _PIECE.finditer(term):
                ends = piece.end() < len(term) and len(piece[0]) <= _PART
                found.add(Clue(piece[0][:_PART], piece.start() > 0, ends))
            for run in _CJK_RUN.findall(term):
                found.update(Clue(gram, True, True) for gram in _grams(run)[len(run) :] or [run])
        return sorted(found, key=lambda clue: (-len(clue.text.encode()), clue))

    def may_be_in(self, line: bytes) -> bool:
        """Rule out most lines of JSON without parsing them."""
        is_reworded = not line.isascii() or b"\\u" in line or b"<skill name=" in line
        return is_reworded or self._plain in line.lower()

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


def _unfolded(text: str, at: int) -> int:
    """The character of `text` that is at this place after folding."""
    if len(fold(text[:at])) == at:
        return at
    return bisect_right(range(len(text)), at, key=lambda n: len(fold(text[:n]))) - 1
