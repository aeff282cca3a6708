"""Entries without their images and long tool output, which the page fetches when it shows them."""

import base64
import binascii
from hashlib import blake2b
from typing import Any
from urllib.parse import urlencode

import msgspec

from pibus_indexer.format.entries import clean
from pibus_proto.api.history_api import Omitted, Picture
from pibus_proto.errors import Refusal
from pibus_proto.wire import decode, encode

LARGE_BYTES = 16 * 2**10
_KEPT_CHARACTERS = 4000

_entry = msgspec.json.Decoder(dict[str, Any], float_hook=float)


def digest(line: bytes) -> str:
    return blake2b(line, digest_size=8).hexdigest()


def lighten(line: bytes, site: str, file: str) -> bytes:
    if len(line) <= LARGE_BYTES and b'"image"' not in line:
        return line
    line = clean(line)
    try:
        entry = decode(_entry, line)
    except msgspec.DecodeError:
        return line  # It has a number too long for Python, which a browser can still read.
    said = _holder(entry)

    def url(route: str, **more: int) -> str:
        names = {"site": site, "file": file, "entry": entry["id"], "digest": digest(line)}
        return f"api/session/{route}?{urlencode(names | more)}"

    images = _images(said)
    for index, block in images.items():
        block |= {"data": "", "url": url("image", block=index)}
    is_output = said.get("role") in ("toolResult", "bashExecution")
    if is_output and len(encode(entry)) > LARGE_BYTES and _shorten(said):
        entry["omitted"] = Omitted(len(line), url("entry"))
    elif not images:
        return line
    return encode(entry)


def picture(line: bytes, index: int) -> Picture:
    if (block := _images(_holder(decode(_entry, line))).get(index)) is None:
        raise Refusal("not_found", f"Block {index} of the entry is not an image.")
    try:
        return Picture(str(block.get("mimeType")), base64.b64decode(block["data"]))
    except (binascii.Error, ValueError) as error:
        raise Refusal("not_found", f"The image's data is not base64: {error}.") from None


def _holder(entry: dict[str, Any]) -> dict[str, Any]:
    """What has the content: the message, or an extension's entry itself."""
    said = entry.get("message")
    return said if isinstance(said, dict) else entry


def _blocks(said: dict[str, Any], kind: str, field: str) -> dict[int, dict[str, Any]]:
    content = said.get("content")
    return {
        index: block
        for index, block in enumerate(content if isinstance(content, list) else ())
        if isinstance(block, dict) and block.get("type") == kind
        if isinstance(block.get(field), str)
    }


def _images(said: dict[str, Any]) -> dict[int, dict[str, Any]]:
    return _blocks(said, "image", "data")


def _shorten(said: dict[str, Any]) -> bool:
    """Cut the output in place, and say whether there was any to cut."""
    places = [(block, "text") for block in _blocks(said, "text", "text").values()]
    places += [(said, field) for field in ("output", "content") if isinstance(said.get(field), str)]
    room = _KEPT_CHARACTERS
    cut = False
    for holder, field in places:
        cut |= len(holder[field]) > room
        holder[field] = holder[field][:room]
        room -= len(holder[field])
    if len(encode(said.get("details"))) > LARGE_BYTES:
        del said["details"]
        cut = True
    return cut
