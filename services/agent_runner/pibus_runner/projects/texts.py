"""Changing a text file without changing its encoding or its other lines' ends. No I/O."""

import codecs
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from hashlib import blake2b

from pibus_proto.errors import Refusal

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_BYTE_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(,0)?\S* @@.*\n", re.MULTILINE)


@dataclass(frozen=True)
class Text:
    content: str
    encoding: str
    bom: bytes = b""

    def with_content(self, content: str) -> bytes:
        """A line that was there keeps its end, and a new one gets the file's usual end."""
        ends: dict[str, deque[str]] = defaultdict(deque)
        for line, end in _LINE.findall(self.content):
            if end:
                ends[line].append(end)
        counted = Counter(end for each in ends.values() for end in each)
        usual = max(counted, key=counted.__getitem__, default="\n")
        lines = (
            line + (end and (ends[line].popleft() if ends[line] else usual))
            for line, end in _LINE.findall(content)
        )
        try:
            return self.bom + "".join(lines).encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            cause = f"The file's encoding, {self.encoding}, has no {character!r}."
            raise Refusal("bad_request", cause, "not_in_encoding", character) from None


def version_of(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def decode(data: bytes) -> Text | None:
    """None for what is no text. Latin-1 stands for any older encoding: it keeps every byte."""
    bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
    for encoding in [_BOMS[bom]] if bom else ["utf-8", "latin-1"]:
        try:
            content = data[len(bom) :].decode(encoding)
        except UnicodeDecodeError:
            continue
        return None if "\0" in content else Text(content, encoding, bom)
    return None


def without_hunk(data: bytes, patch: bytes, number: int) -> bytes | None:
    """Take back one hunk of git's patch. None if the file no longer has its lines."""
    heads = list(_HUNK.finditer(patch))
    if number >= len(heads):
        return None
    head = heads[number]
    body = patch[head.end() : heads[number + 1].start() if heads[number + 1 :] else None]
    rows = re.findall(rb"^([-+ ])(.*)\n(\\.*\n)?", body, re.MULTILINE)
    old, new = (
        [text + b"\n" * (not unended) for sign, text, unended in rows if sign != other]
        for other in (b"+", b"-")
    )
    lines, expected = _BYTE_LINE.findall(data), int(head[1]) - (not head[2])
    # git shows LF where its line-end rules put CRLF on disk.
    for end in (b"\n", b"\r\n"):
        sought = [line.replace(b"\n", end) for line in new]
        places = [n for n in range(len(lines) + 1) if lines[n : n + 1] == sought[:1]]
        places = [n for n in places if lines[n : n + len(sought)] == sought]
        if expected in places or len(places) == 1:
            at = expected if expected in places else places[0]
            lines[at : at + len(sought)] = [line.replace(b"\n", end) for line in old]
            return b"".join(lines)
    return None
