"""Writes a Java class for each command, each part of a reply and each enum."""

import html
from collections.abc import Iterator

from model import HEADER, Field, Model, Record, Type, camel

PREAMBLE = f"""// {HEADER}

package hotledger;

import java.math.BigInteger;
import java.time.Instant;
import java.util.List;
import java.util.Map;
"""

SIMPLE = {"int": "Long", "limit": "Long", "wide": "BigInteger", "cursor": "Cursor", "step": "Step",
          "text": "String", "flag": "boolean", "time": "Instant", "tags": "Map<String, String>"}
READ = {"int": "number", "limit": "limit", "wide": "wide", "cursor": "cursor", "text": "text",
        "flag": "flag", "time": "time", "tags": "tags"}
BLANK = {"String": '""', "boolean": "false", "long": "0", "Map": "Map.of()", "List": "List.of()"}


def identifier(field: Field) -> str:
    return field.name[0] + camel(field.name)[1:]


def type_name(of: Type, primitive: bool = False) -> str:
    if of.item:
        return f"List<{'? extends ' * (of.item.kind == 'step')}{type_name(of.item)}>"
    name = of.name or SIMPLE[of.kind]
    return "long" if primitive and name == "Long" else name


def declaration(field: Field) -> str:
    return f"{type_name(field.type, field.required)} {identifier(field)}"


def comment(text: str) -> str:
    return f"/** {html.escape(text, quote=False).replace('@', '&#64;')}. */"


def constructors(record: Record) -> Iterator[str]:
    needed = [one for one in record.fields if one.required]
    yield f"  public {record.name}({', '.join(map(declaration, needed))}) {{"
    yield from (f"    this.{identifier(one)} = {identifier(one)};" for one in needed)
    yield "  }"
    if needed and (item := needed[-1].type.item):
        *first, last = needed
        parameters = [*map(declaration, first), f"{type_name(item)}... {identifier(last)}"]
        arguments = [*map(identifier, first), f"List.of({identifier(last)})"]
        yield f"  public {record.name}({', '.join(parameters)}) {{ this({', '.join(arguments)}); }}"
    in_step = [one for one in record.step or needed if one.required]
    if in_step != needed:
        arguments = [identifier(one) if one in in_step else "null" for one in needed]
        yield "  " + comment("Makes a step of an atomic group that has no key of its own")
        yield f"  public static {record.name} step({', '.join(map(declaration, in_step))}) {{"
        yield f"    return new {record.name}({', '.join(arguments)});\n  }}"


def setters(record: Record, field: Field) -> Iterator[str]:
    name = identifier(field)
    forms = {type_name(field.type, primitive=True): name}
    if field.type.item == Type("int"):
        forms["long..."] = f"java.util.Arrays.stream({name}).boxed().toList()"
    for parameter, value in forms.items():
        yield "  " + comment(field.help)
        yield f"  public {record.name} {name}({parameter} {name}) {{"
        yield f"    this.{name} = {value};\n    return this;\n  }}"


def input_class(record: Record) -> Iterator[str]:
    base = "Step" if record.step else "Command" if record.op else "Input"
    yield f"{comment(record.help)}\npublic final class {record.name} extends {base} {{"
    yield from (f"  private {'final ' * one.required}{declaration(one)};" for one in record.fields)
    yield from constructors(record)
    for one in record.fields:
        if not one.required:
            yield from setters(record, one)
    yield "  @Override\n  void writeFields(JsonWriter json) {"
    if record.op:
        yield f'    json.field("op", "{record.op}");'
    for one in record.fields:
        write = "limit" if one.type.kind == "limit" else "field"
        yield f'    json.{write}("{one.name}", {identifier(one)});'
    yield "  }\n}"


def read(of: Type) -> str:
    if of.item:
        return f"json.list(() -> {read(of.item)})"
    if of.kind == "enum":
        return f"{of.name}.of(json.word())"
    return f"{of.name}.read(json)" if of.name else f"json.{READ[of.kind]}()"


def output_class(record: Record) -> Iterator[str]:
    yield comment("The ledger's answer, or a part of it. What it leaves out is null or empty")
    yield f"public record {record.name}("
    yield ",\n".join(f"    {declaration(one)}" for one in record.fields) + ") {"
    if record.name == "Reply":
        yield "  public boolean ok() { return status == Status.OK; }"
    yield f"  static {record.name} read(JsonReader json) {{"
    for one in record.fields:
        blank = BLANK.get(type_name(one.type, one.required).partition("<")[0], "null")
        yield f"    {declaration(one)} = {blank};"
    yield "    while (json.hasNext()) {\n      switch (json.name()) {"
    for one in record.fields:
        yield f'        case "{one.name}" -> {identifier(one)} = {read(one.type)};'
    yield "        default -> json.skip();\n      }\n    }"
    yield f"    return new {record.name}({', '.join(map(identifier, record.fields))});\n  }}\n}}"


def enum_class(name: str, words: list[str]) -> Iterator[str]:
    yield f"public enum {name} {{\n  {', '.join(word.upper() for word in words)};"
    yield f"  static {name} of(String word) {{\n    return switch (word) {{"
    yield from (f'      case "{word}" -> {word.upper()};' for word in words)
    yield "      default -> null;\n    };\n  }"
    yield "  " + comment("Returns the word that JSON and the manual use")
    yield "  @Override\n  public String toString() {"
    yield "    return name().toLowerCase(java.util.Locale.ROOT);\n  }\n}"


def files(model: Model) -> dict[str, str]:
    classes = {record.name: input_class(record) for record in [model.leg, *model.commands]}
    classes |= {name: output_class(record) for name, record in model.outputs.items()}
    classes |= {name: enum_class(name, words) for name, words in model.enums.items()}
    return {f"{name}.java": "\n".join([PREAMBLE, *lines, ""]) for name, lines in classes.items()}
