"""Commands to JSON, and replies from it."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, SupportsIndex


class Input:
    """A command or a leg."""

    op: ClassVar[str]


class Output:
    """A reply or a part of one. `json` has its fields as the ledger gave them."""

    __slots__ = ("json",)

    def __init__(self, fields: dict[str, Any]) -> None:
        self.json = fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.json == other.json

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.json.items())
        return f"{type(self).__name__}({fields})"


def parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _plain(value: object) -> object:
    if isinstance(value, Input):
        fields = {name.rstrip("_"): one for name, one in vars(value).items() if one is not None}
        return {"op": value.op, **fields} if value.op else fields
    if isinstance(value, datetime):
        return value.isoformat()  # The ledger refuses one without a time zone.
    if isinstance(value, SupportsIndex):
        return operator.index(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray, memoryview)):
        return list(value)
    raise TypeError(f"a command can't hold a {type(value).__name__}; names and keys are str, and "
                    "amounts are int, in minor units such as cents")


def _encode_portably(request: object, _: int) -> Iterable[str]:
    return json.dumps(request, separators=(",", ":"), default=_plain)


_encode = _encode_portably
if make_encoder := getattr(json.encoder, "c_make_encoder", None):
    # JSONEncoder makes one of these for every call, which takes as long as the encoding.
    _quote = vars(json.encoder)["encode_basestring_ascii"]
    _encode = make_encoder(None, _plain, _quote, None, ":", ",", False, False, True)
_decode = json.JSONDecoder().raw_decode


def one_command(command: object) -> object:
    """A list would get a list of replies, which counts as true even if all are refusals."""
    if not isinstance(command, (Input, Mapping)):
        raise TypeError(f"run takes one command, not a {type(command).__name__}; see run_all")
    return command


def encode(request: object) -> bytes:
    return "".join(_encode(request, 0)).encode()


def decode(reply: bytes) -> Any:
    return _decode(reply.decode("utf-8", "replace"))[0]
