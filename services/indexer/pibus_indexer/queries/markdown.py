"""A conversation as Markdown. What is not prose is fenced, so that it stays text."""

import re

import msgspec

from pibus_indexer.format.entries import Block, Entry, EntryMessage, blocks, text_of
from pibus_proto.api.index_api import SessionRow
from pibus_proto.wire import encode

_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]")
_FENCE = re.compile(r"^( *(?:[-*+] +|\d+[.)] +)?)(`{3,}+(?!.*`)|~{3,})(.*)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_TAG = re.compile(r"<(?=[A-Za-z/!?])")
# What is passed over, and then the start of a tag.
_INLINE = re.compile(
    rf"(\\.|(?<!`)(`++).+?(?<!`)\2(?!`)|`+|<https?://[^\s<>`]*>)|{_TAG.pattern}", re.DOTALL
)


def heading(row: SessionRow) -> str:
    title = row.title or row.name
    return f"# {_plain(title)}\n\n{_plain(row.cwd)} · {_plain(row.timestamp)}\n\n"


def section(entry: Entry) -> str:
    return "".join(f"{part}\n\n" for part in _parts(entry) if part)


def _parts(entry: Entry) -> list[str]:
    match entry:
        case Entry(type="compaction"):
            return ["## Compaction", _prose(entry.summary)]
        case Entry(type="branch_summary"):
            return ["## Summary of another branch", _prose(entry.summary)]
        case Entry(type="model_change"):
            return [f"*Model: {_plain(entry.provider)}/{_plain(entry.model_id)}*"]
        case Entry(type="custom_message", display=True):
            return [f"## {_plain(entry.custom_type)}", *map(_block, blocks(entry.content))]
        case Entry(type="message", message=EntryMessage(display=True) as said) if (
            said.role != "system"
        ):
            return _message(said)
    return []


def _message(said: EntryMessage) -> list[str]:
    if said.role == "toolResult":
        return [f"**Result of {_plain(said.tool_name)}**", _fenced(text_of(said.content))]
    if said.role == "bashExecution":
        shown = _fenced(f"$ {said.command}\n{said.output}", "console")
        return ["## Shell", shown, _shell_end(said)]
    error = said.error_message and f"*Error: {_plain(said.error_message)}*"
    return [f"## {_plain(said.role.capitalize())}", *map(_block, blocks(said.content)), error]


def _shell_end(said: EntryMessage) -> str:
    if said.cancelled:
        return "*Stopped*"
    return f"*Exit code {said.exit_code}*" if said.exit_code else ""


def _block(block: Block) -> str:
    match block.type:
        case "text":
            return _prose(str(block.text))
        case "thinking":
            return _without_html("\n".join(f"> {x}" for x in str(block.thinking).splitlines()))
        case "toolCall":
            arguments = msgspec.json.format(encode(block.arguments)).decode()
            return f"**{_plain(str(block.name))}**\n\n{_fenced(arguments, 'json')}"
    return f"*({_plain(str(block.type))})*"


def _prose(text: str) -> str:
    return _without_html(_closed(text))


def _without_html(text: str) -> str:
    """The page shows a tag as text, where other readers of Markdown would hide it or run it."""
    if not _TAG.search(text):
        return text
    from markdown_it import MarkdownIt  # most indexers never need it

    lines = re.split(r"\r\n?|\n", text)
    for token in MarkdownIt(options_update={"html": False}).parse(text):
        if token.type == "inline" and token.map:
            block = slice(*token.map)
            escaped = _INLINE.sub(lambda match: match[1] or "&lt;", "\n".join(lines[block]))
            lines[block] = escaped.split("\n")
    text = "\n".join(lines)
    # A table's bar or a link's title can end what looked like code.
    for reader in (MarkdownIt(), MarkdownIt().enable("table")):
        tokens = (each for token in reader.parse(text) for each in (token, *(token.children or ())))
        if any(token.type.startswith("html_") for token in tokens):
            return _TAG.sub("&lt;", text)
    return text


def _closed(text: str) -> str:
    """An answer that was cut off inside a code block would make code of all that follows."""
    indent, opening = 0, ""
    for before, fence, rest in _FENCE.findall(text):
        if not opening:
            indent, opening = len(before), fence
        elif fence.startswith(opening) and len(before) < indent + 4 and not (before + rest).strip():
            opening = ""
    return f"{text}\n{' ' * indent}{opening}" if opening else text


def _fenced(text: str, language: str = "") -> str:
    text = _COLOUR.sub("", text)
    fence = "`" * (1 + max(map(len, re.findall("`{3,}", text)), default=2))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
