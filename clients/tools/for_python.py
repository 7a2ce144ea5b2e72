"""Writes hotledger/_schema.py."""

import keyword
from collections.abc import Iterator

from model import HEADER, Field, Model, Record, Type

PREAMBLE = f'''# {HEADER}

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, TypeVar

from ._json import Input, Output, parse_time

Result = TypeVar("Result")


class Command(Input):
    """What `run` and `run_all` take."""


class Step(Command):
    """A command that may be part of an atomic group."""

'''

SIMPLE = {"int": "int", "limit": 'int | Literal["none"]', "wide": "int", "cursor": "Any",
          "text": "str", "flag": "bool", "time": "datetime", "step": "Step"}
BLANK = {"text": '""', "flag": "False", "tags": "{}", "list": "[]"}


def identifier(field: Field) -> str:
    return field.name + "_" * keyword.iskeyword(field.name)


def annotation(of: Type, given: bool) -> str:
    if of.item:
        item = annotation(of.item, given)
        if given and of.item.kind in ("record", "step"):
            item += " | Mapping[str, Any]"
        return f"Sequence[{item}]" if given else f"list[{item}]"
    if of.kind == "tags":
        return "Mapping[str, str]" if given else "dict[str, str]"
    return of.name or SIMPLE[of.kind]


def default(field: Field) -> str:
    return "False" if field.type.kind == "flag" else "None"


def parameter(field: Field) -> str:
    text = f"{identifier(field)}: {annotation(field.type, given=True)}"
    if field.required:
        return text
    return f"{text}{' | None' * (default(field) == 'None')} = {default(field)}"


def docstring(record: Record, margin: str) -> str:
    lines = [f"{margin}{identifier(one)}: {one.help}.\n" for one in record.fields]
    return f'{margin}{record.help + "."!r} "\\n\\n" {"".join(lines)!r}'


def input_class(record: Record) -> Iterator[str]:
    base = "Step" if record.step else "Command" if record.op else "Input"
    yield f"\n@dataclass(frozen=True, kw_only={bool(record.op)})\nclass {record.name}({base}):"
    yield docstring(record, "    ")
    yield f"    op: ClassVar[str] = {record.op!r}"
    yield from (f"    {parameter(one)}" for one in record.step or record.fields)


def method(command: Record) -> Iterator[str]:
    yield f"\n    def {command.op}(\n        self,\n        *,"
    yield from (f"        {parameter(one)}," for one in command.fields)
    yield "        timeout: float | None = None,\n    ) -> Result:"
    yield docstring(command, "        ")
    given = "".join(f", {one.name!r}: {identifier(one)}" for one in command.fields if one.required)
    yield f"        request: dict[str, Any] = {{'op': {command.op!r}{given}}}"
    for one in command.fields:
        if not one.required:
            yield f"        if {identifier(one)} is not {default(one)}:"
            yield f"            request[{one.name!r}] = {identifier(one)}"
    yield "        return self._run(request, timeout)"


def conversion(of: Type, value: str) -> str:
    if of.item and of.item.kind == "record":
        return f"[{of.item.name}(item) for item in {value}]"
    function = {"record": of.name, "time": "parse_time", "wide": "int"}.get(of.kind)
    return f"{function}({value})" if function else value


def output_class(record: Record) -> Iterator[str]:
    yield f"\n\nclass {record.name}(Output):\n    __slots__ = ()"
    for one in record.fields:
        result = annotation(one.type, given=False)
        blank = BLANK.get(one.type.kind, "0" if one.required and one.type.kind == "int" else "")
        if blank:
            value = conversion(one.type, f"self.json.get({one.name!r}, {blank})")
        else:
            value = conversion(one.type, f"self.json[{one.name!r}]")
            if not one.required:
                value += f" if {one.name!r} in self.json else None"
                result += " | None" * (result != "Any")
        yield f"\n    @property\n    def {identifier(one)}(self) -> {result}:"
        yield f"        value: {result} = {value}\n        return value"
    if record.name == "Reply":
        yield "\n    @property\n    def ok(self) -> bool:\n        return self.status == 'ok'"
        yield "\n    def __bool__(self) -> bool:\n        return self.ok"


def lines(model: Model) -> Iterator[str]:
    yield PREAMBLE
    inputs = [model.leg, *model.commands]
    names = [*model.enums, *model.outputs, *(record.name for record in inputs)]
    yield f"__all__ = {['Command', 'Step', *names]!r}"
    yield from (f"{name} = Literal{words!r}" for name, words in model.enums.items())
    for record in inputs:
        yield from input_class(record)
    for record in model.outputs.values():
        yield from output_class(record)
    yield "\n\nclass Commands(Generic[Result]):"
    yield "    def _run(self, request: object, timeout: float | None) -> Result:"
    yield "        raise NotImplementedError"
    for command in model.commands:
        yield from method(command)


def files(model: Model) -> dict[str, str]:
    return {"_schema.py": "\n".join(lines(model)) + "\n"}
