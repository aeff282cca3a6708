"""Compaction's text for and from people: `pi-press.json`, and the diagnostics command."""

from datetime import datetime
from typing import Any

import msgspec

from pibus_proto.compaction import MOST_EVENTS, Config, EventQuery, Events
from pibus_proto.errors import Refusal
from pibus_proto.wire import decode, encode

_USAGE = f"Usage: /pi-press-diagnostics [--session ID] [--last 1..{MOST_EVENTS}] [--json]"
_SHOWN_CHARACTERS = 60
_object = msgspec.json.Decoder(dict[str, Any])


def read_config(files: dict[str, str]) -> tuple[Config, list[str]]:
    """Merge the files' texts, later over earlier. Also return what is wrong in them."""
    fields = {field.encode_name: field for field in msgspec.structs.fields(Config)}
    values: dict[str, Any] = {}
    problems = []
    for path, text in files.items():
        try:
            given = decode(_object, (text.strip() or "{}").encode())
        except msgspec.DecodeError as error:
            problems.append(f"{path} is ignored: {error}.")
            continue
        unknown = ", ".join(key for key in given if key not in fields)
        if unknown:
            problems.append(f"{path}: unknown and ignored: {unknown[: _SHOWN_CHARACTERS * 5]}.")
        for key, field in fields.items():
            if key not in given:
                continue
            value = given[key]
            try:
                whole = isinstance(value, float) and value.is_integer()  # JSON has one kind
                values[field.name] = msgspec.convert(int(value) if whole else value, field.type)
            except msgspec.ValidationError as error:
                values[field.name] = field.default
                cause = str(error)[:_SHOWN_CHARACTERS]
                default = "the default" if field.default is None else field.default
                problems.append(f"{path}: {key} is not valid ({cause}). Using {default}.")
    return Config(**values), problems


def parse_arguments(text: str, session: str) -> tuple[EventQuery, bool]:
    """The query that `/pi-press-diagnostics` asks, and whether it wants JSON."""
    options = {"--session": session, "--last": EventQuery().last}
    as_json = False
    words = iter(text.split())
    for word in words:
        name, _, value = word.partition("=")
        if word == "--json":
            as_json = True
        elif name not in options:
            raise Refusal("bad_request", f"Unknown option {word[:_SHOWN_CHARACTERS]}. {_USAGE}")
        elif (value := value or next(words, "--")).startswith("--"):
            raise Refusal("bad_request", f"{name} needs a value. {_USAGE}")
        else:
            options[name] = value
    given = {name.removeprefix("--"): value for name, value in options.items()}
    try:
        return msgspec.convert(given, EventQuery, strict=False), as_json
    except msgspec.ValidationError:
        raise Refusal("bad_request", f"--last takes a number from 1 to {MOST_EVENTS}.") from None


def describe(found: Events, as_json: bool, with_session: bool = False) -> str:
    if as_json:
        return encode(found).decode()
    lines = []
    for event in found.events:
        words = [f"{datetime.fromtimestamp(event.at / 1000):%Y-%m-%d %H:%M:%S}"]
        words += [event.session] * with_session
        words.append(f"{event.kind} ({event.reason})" if event.reason else event.kind)
        lines.append("  ".join(words + [f"{name}={n}" for name, n in event.numbers.items()]))
    return "\n".join(lines) or "No compaction events."
