"""Write asyncapi.json from the types in pibus_proto: `make asyncapi`.

Records, notices and methods are found by walking the package, so none has to be listed here.
"""

import importlib
import inspect
import json
import pkgutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

import pibus_proto
from pibus_proto import records, subjects
from pibus_proto.api.methods import Method
from pibus_proto.api.runner_api import Presence
from pibus_proto.notices import Announcement, FileChanged

TARGET = Path(__file__).with_name("asyncapi.json")

Json = dict[str, Any]

_NOT_STORED = {
    records.BackfillStart,
    records.BackfillEnd,
    records.RunnerStatus,
    records.Error,
    records.Pong,
    records.Response,
}
_PARAMETERS = {
    "session": "A session's key: a hash of its site and its file's path.",
    "site": "A site's id.",
    "terminal": "A terminal's id.",
    "service": "The id of one running service, or `compactor` or `gateway` for any of those.",
}
_LINES = "One or more JSON records, separated by line feeds, each with its `cursor`."


class PiEvent(msgspec.Struct):
    """One of pi's own events, as pi's docs/json.md describes them."""

    type: str


def _declared() -> list[Any]:
    found: dict[int, Any] = {}
    for module in pkgutil.walk_packages(pibus_proto.__path__, "pibus_proto."):
        found |= {id(value): value for value in vars(importlib.import_module(module.name)).values()}
    return list(found.values())


def _kinds(base: type) -> list[Any]:
    found = [v for v in _declared() if isinstance(v, type) and base in v.__mro__[1:]]
    return sorted(found, key=lambda kind: str(kind.__struct_config__.tag))


class _Document:
    def __init__(self) -> None:
        self.channels: Json = {}
        self.operations: Json = {}
        self._payloads: list[tuple[Json, Any]] = []

    def channel(self, name: str, address: str | None, text: str, kinds: list[Any]) -> Json:
        """Return a reference to it."""
        messages: Json = {}
        for kind in kinds:
            message = messages[kind.__name__] = {}
            self._payloads.append((message, kind))
        parameters = {
            key: {"description": meaning}
            for key, meaning in _PARAMETERS.items()
            if f"{{{key}}}" in (address or "")
        }
        assert name not in self.channels, f"Two channels are named {name}."
        self.channels[name] = {"address": address, "description": text, "messages": messages}
        if parameters:
            self.channels[name]["parameters"] = parameters
        return {"$ref": f"#/channels/{name}"}

    def publishes(self, name: str, address: str, text: str, kinds: list[Any]) -> None:
        channel = self.channel(name, address, text, kinds)
        self.operations[name] = {"action": "send", "channel": channel}

    def answers(self, method: Method[Any, Any]) -> None:
        name, address = f"{method.scope}_{method.name}", method.subject(f"{{{method.scope}}}")
        text = f"A request that the {method.served_by} answers."
        refused = "With the header `Pibus-Refusal`, the reply is `[code, sentence]` instead."
        self.operations[name] = {
            "action": "receive",
            "channel": self.channel(name, address, text, [method.request]),
            "reply": {"channel": self.channel(f"{name}_reply", None, refused, [method.reply])},
        }

    def schemas(self) -> Json:
        payloads, schemas = msgspec.json.schema_components(
            [kind for _, kind in self._payloads], ref_template="#/components/schemas/{name}"
        )
        for (message, _), payload in zip(self._payloads, payloads, strict=True):
            message["payload"] = payload
        return dict(sorted(schemas.items()))


def _in_asyncapi_dialect(schema: Json) -> Json:
    """Its schemas are JSON Schema draft 7, and have a `discriminator` of another form."""
    if isinstance(schema.get("discriminator"), dict):
        del schema["discriminator"]
    if "prefixItems" in schema:
        schema["items"] = schema.pop("prefixItems")
    if isinstance(schema.get("description"), str):  # Python 3.13 dedents docstrings, 3.11 not
        schema["description"] = inspect.cleandoc(schema["description"])
    return schema


def generate() -> str:
    document, session = _Document(), "{session}"
    stored = [PiEvent, *(kind for kind in _kinds(records.Record) if kind not in _NOT_STORED)]
    document.publishes("events", subjects.events(session), f"What was stored. {_LINES}", stored)
    document.publishes("appends", subjects.append(session), f"A runner's append. {_LINES}", stored)
    document.publishes("files", subjects.file_changed(session), "Not stored.", [FileChanged])
    document.publishes("presence", subjects.PRESENCE, "From gateways to runners.", [Presence])
    for kind in _kinds(Announcement):
        tag = kind.__struct_config__.tag
        document.publishes(f"notice_{tag}", subjects.notice(tag), "Not stored.", [kind])
    methods = [value for value in _declared() if isinstance(value, Method)]
    for method in sorted(methods, key=lambda method: (method.scope, method.name)):
        document.answers(method)
    whole = {
        "asyncapi": "3.0.0",
        "info": {
            "title": "pibus",
            "version": version("pibus"),
            "description": "What pibus's services say on NATS. Written by `make asyncapi`.",
        },
        "defaultContentType": "application/json",
        "channels": document.channels,
        "operations": document.operations,
        "components": {"schemas": document.schemas()},
    }
    plain = json.loads(msgspec.json.encode(whole), object_hook=_in_asyncapi_dialect)
    return f"{json.dumps(plain, indent=1, ensure_ascii=False)}\n"


if __name__ == "__main__":
    TARGET.write_text(generate(), encoding="utf-8")
