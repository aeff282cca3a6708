"""Write the client's types from the msgspec types: `python generate_types.py`."""

import importlib
import json
from pathlib import Path

import msgspec
from msgspec import inspect as mi

TARGET = Path(__file__).parent.parent / "src/protocol/generated.ts"

SOURCES = [
    "records",
    "notices",
    "api.index_api",
    "api.history_api",
    "api.curation_api",
    "api.workspace_api",
    "api.repository_api",
    "api.packages_api",
    "api.terminals_api:Terminals",
    "api.terminals_api:TerminalsChanged",
    "api.devices_api",
    "api.link_api",
    "api.notify_api",
    "api.pairing_api",
    "compaction:CompactionStatus",
    "api.runner_api:AgentList",
    "api.site_api:SiteConfig",
]
"""Modules of `pibus_proto`, or single structs in them, that the client reads."""

UNIONS = {"BusRecord": "records:Record", "BusNotice": "notices:Announcement"}
"""Each is the union of the structs in `SOURCES` that derive from a base."""

SCALARS = {
    mi.StrType: "string",
    mi.BytesType: "string",
    mi.IntType: "number",
    mi.FloatType: "number",
    mi.BoolType: "boolean",
    mi.NoneType: "null",
    mi.AnyType: "unknown",
    mi.RawType: "unknown",
}


def structs_in(source: str) -> list[type[msgspec.Struct]]:
    module_name, _, name = source.partition(":")
    module = importlib.import_module(f"pibus_proto.{module_name}")
    if name:
        return [getattr(module, name)]
    return [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, msgspec.Struct)
        and value.__module__ == module.__name__
    ]


class Writer:
    def __init__(self) -> None:
        self.classes: dict[str, type] = {}
        self.declarations: dict[str, str] = {}

    def expression(self, info: mi.Type) -> str:
        match info:
            case mi.StructType():
                return self.declare(info)
            case mi.Metadata():
                return self.expression(info.type)
            case mi.UnionType():
                return " | ".join(map(self.expression, info.types))
            case mi.LiteralType():
                return " | ".join(map(json.dumps, info.values))
            case mi.CollectionType():
                return f"Array<{self.expression(info.item_type)}>"
            case mi.TupleType():
                return f"[{', '.join(map(self.expression, info.item_types))}]"
            case mi.DictType():
                return f"{{ [key: string]: {self.expression(info.value_type)} }}"
        return SCALARS[type(info)]

    def declare(self, info: mi.StructType) -> str:
        name = info.cls.__name__
        if name in self.classes:
            if self.classes[name] is not info.cls:
                raise ValueError(f"Two structs are named {name}: rename one.")
            return name
        self.classes[name] = info.cls
        lines = [f"  {info.tag_field}: {json.dumps(info.tag)};\n"] if info.tag else []
        for field in info.fields:
            optional = "?" * (info.cls.__struct_config__.omit_defaults and not field.required)
            lines.append(f"  {field.encode_name}{optional}: {self.expression(field.type)};\n")
        self.declarations[name] = f"export interface {name} {{\n{''.join(lines)}}}\n"
        return name


def generate() -> str:
    bases = {name: structs_in(source)[0] for name, source in UNIONS.items()}
    structs = [cls for source in SOURCES for cls in structs_in(source) if cls not in bases.values()]
    writer = Writer()
    for info in mi.multi_type_info(structs):
        writer.expression(info)
    unions = [
        f"export type {name} ="
        + "".join(f"\n  | {cls.__name__}" for cls in structs if issubclass(cls, base))
        + ";\n"
        for name, base in bases.items()
    ]
    head = "// Written by scripts/generate_types.py from pibus_proto. Do not edit.\n"
    return "\n".join([head, *(text for _, text in sorted(writer.declarations.items())), *unions])


if __name__ == "__main__":
    TARGET.write_text(generate(), encoding="utf-8")
