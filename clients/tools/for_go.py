"""Writes schema.go. It needs gofmt."""

import subprocess
from collections.abc import Iterator

from model import HEADER, Field, Model, Record, Type

PREAMBLE = f"""// {HEADER}

package hotledger

import (
"math/big"
"time"
)
"""

SIMPLE = {"int": "int64", "limit": "int64", "wide": "*big.Int", "cursor": "Cursor", "step": "Step",
          "text": "string", "flag": "bool", "time": "time.Time", "tags": "map[string]string"}
METHOD = {"int": "number", "limit": "limit", "wide": "wide", "cursor": "cursor", "text": "text",
          "flag": "flag", "time": "time", "tags": "tags"}


def exported(name: str) -> str:
    return "".join(word.upper() if word in ("ok", "ttl") else word.title()
                   for word in name.split("_"))


def type_name(of: Type) -> str:
    return f"[]{type_name(of.item)}" if of.item else of.name or SIMPLE[of.kind]


def is_pointer(field: Field) -> bool:
    """Whether its zero value can't stand for "left out"."""
    return not field.required and field.type.kind in ("int", "limit", "cursor", "record")


def struct(record: Record, comment: str) -> Iterator[str]:
    yield f"\n// {record.name} {comment}.\ntype {record.name} struct {{"
    for one in record.fields:
        if one.help:
            yield f"// {one.help}."
        tag = f'`json:"{one.name}{",omitempty" * (not one.required)}"`'
        yield f"{exported(one.name)} {'*' * is_pointer(one)}{type_name(one.type)} {tag}"
    yield "}"


def write(of: Type, value: str) -> str:
    if of.item:
        return f"w.begin('['); for _, item := range {value} {{ {write(of.item, 'item')} }}; " \
            "w.end(']')"
    if of.kind in ("record", "step"):
        return f"w.object({value})"
    return f"w.text(string({value}))" if of.kind == "enum" else f"w.{METHOD[of.kind]}({value})"


def input_type(record: Record) -> Iterator[str]:
    summary = record.help[0].lower() + record.help[1:]
    yield from struct(record, f"is the command to {summary}" if record.op else f"is {summary}")
    if record.op:
        yield f'\n// Op returns "{record.op}".'
        yield f'func ({record.name}) Op() string {{ return "{record.op}" }}'
    if record.step:
        yield f"\nfunc ({record.name}) step() {{}}"
    yield f"\nfunc (c {record.name}) writeFields(w *writer) {{"
    if record.op:
        yield f'w.name("op"); w.text("{record.op}")'
    for one in record.step or record.fields:
        value = f"c.{exported(one.name)}"
        lines = f'w.name("{one.name}"); {write(one.type, "*" * is_pointer(one) + value)}'
        given = {"text": '{} != ""', "enum": '{} != ""', "flag": "{}", "time": "!{}.IsZero()"}
        condition = given.get(one.type.kind, "{} != nil").format(value)
        yield lines if one.required else f"if {condition} {{\n{lines}\n}}"
    yield "}"


def read(of: Type, place: str) -> str:
    if of.item:
        return f"for r.more() {{\n{read(of.item, f'*grow(&{place})')}\n}}"
    if of.kind == "record":
        return f"{place.lstrip('*')}.read(r)"
    value = f"{of.name}(r.text())" if of.kind == "enum" else f"r.{METHOD[of.kind]}()"
    return f"{place} = {value}"


def output_type(record: Record) -> Iterator[str]:
    yield from struct(record, "is a ledger's answer, or a part of one. What it leaves out is zero")
    yield f"\nfunc (v *{record.name}) read(r *reader) {{"
    yield "for r.more() {\nswitch string(r.view()) {"
    for one in record.fields:
        place = f"v.{exported(one.name)}"
        yield f'case "{one.name}":'
        if is_pointer(one):
            yield f"{place} = new({type_name(one.type)})"
        yield read(one.type, "*" * is_pointer(one) + place)
    yield "default:\nr.skip()\n}\n}\n}"


def lines(model: Model) -> Iterator[str]:
    yield PREAMBLE
    for name, words in model.enums.items():
        yield f"// {name} is one of the words below.\ntype {name} string\n"
        yield f"// The values of {name}.\nconst ("
        yield from (f'{name}{exported(word)} {name} = "{word}"' for word in words)
        yield ")\n"
    for record in [model.leg, *model.commands]:
        yield from input_type(record)
    for record in model.outputs.values():
        yield from output_type(record)


def files(model: Model) -> dict[str, str]:
    source = "\n".join(lines(model))
    return {"schema.go": subprocess.check_output(["gofmt"], input=source, text=True)}
