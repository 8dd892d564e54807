"""Python objects as the JSON that rules read."""

import dataclasses
import numbers
import os
from collections import UserString
from collections.abc import Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from json.encoder import encode_basestring as quote
from types import SimpleNamespace
from typing import Any

from forestall._native import plain_json

_MAX_DEPTH = 127
# Objects that share their parts can be far larger as JSON than they are in memory.
_MAX_PARTS = 10_000_000
_TOO_LARGE = (
    f"the value passes the limit of {_MAX_DEPTH} levels of nesting or {_MAX_PARTS} values,"
    " or holds itself"
)
# NaN and infinity have no JSON. As a number past the engine's limit they follow `on_limit` where a
# rule reads them, whereas null would read as absent.
_NOT_FINITE = "1e999"
_WORDS = {None: "null", True: "true", False: "false"}


def to_json(value: object) -> str:
    """Unlike `json.dumps`, it keeps a Decimal exact, takes any key, and bounds its work."""
    written = plain_json(value, _MAX_DEPTH)
    return written[0] if written else _Writer().write(value, 0)


class _Writer:
    def __init__(self) -> None:
        self._parts = 0
        # By `id()`: the text, its count of parts, and the object, so that the id stays its own.
        self._written: dict[int, tuple[str, int, object]] = {}

    def write(self, value: Any, depth: int) -> str:
        kind = type(value)
        if issubclass(kind, str):
            return quote(value)
        if value is None or kind is bool:
            return _WORDS[value]
        if kind is int or kind is float or issubclass(kind, Decimal):
            return _digits(value)
        if known := self._written.get(id(value)):
            self._spend(known[1], depth)
            return known[0]
        before = self._parts
        text = self._compound(value, depth)
        self._written[id(value)] = text, self._parts - before, value
        return text

    def _compound(self, value: Any, depth: int) -> str:
        if written := plain_json(value, max(_MAX_DEPTH - depth, 0)):
            self._spend(written[1], depth)
            return written[0]
        write, inner = self.write, depth + 1
        if issubclass(type(value), dict):
            self._spend(2 * len(value), depth)
            # A copy, since another thread may write meanwhile.
            pairs = dict.copy(value).items()
            fields = {self._key(key, inner): write(item, inner) for key, item in pairs}
            return f"{{{','.join(map(':'.join, fields.items()))}}}"
        if issubclass(type(value), (list, tuple)) and not hasattr(value, "_asdict"):
            self._spend(len(value), depth)
            return f"[{','.join([write(item, inner) for item in value])}]"
        self._spend(1, depth)
        simpler = plain(value)
        # An object and its fields are one level.
        return self._compound(simpler, depth) if type(simpler) is dict else write(simpler, inner)

    def _key(self, key: object, depth: int) -> str:
        text = quote(key) if type(key) is str else self.write(key, depth)
        return text if text[0] == '"' else quote(text)

    def _spend(self, parts: int, depth: int) -> None:
        self._parts += parts
        if depth > _MAX_DEPTH or self._parts > _MAX_PARTS:
            raise ValueError(_TOO_LARGE)


def _digits(number: float | Decimal) -> str:
    try:
        text = Decimal.__str__(number) if isinstance(number, Decimal) else str(number)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return _NOT_FINITE
    return text if text.lstrip("-")[0].isdigit() else _NOT_FINITE


def path_text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)


def plain(value: Any) -> object:
    """One step toward JSON, from an object that is none of JSON's own types nor a Decimal."""
    match value:
        case Enum():
            return value.value
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():f}s"
        case bytes() | bytearray():
            return value.decode(errors="replace")
        case UserString():
            return value.data
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
        case Set():
            return sorted(value, key=str)
        case SimpleNamespace():
            return vars(value)
        case type():
            return f"<{value.__name__}>"
        case _ if dataclasses.is_dataclass(value):
            return _named(value, dataclasses.fields(value))
        case _ if hasattr(value, "__attrs_attrs__"):
            return _named(value, value.__attrs_attrs__)
        case _ if hasattr(value, "_asdict"):
            return value._asdict()
        case _ if hasattr(value, "model_dump"):
            return value.model_dump(by_alias=True)
        case _ if hasattr(value, "__fields__") and hasattr(value, "dict"):  # Pydantic 1
            return value.dict(by_alias=True)
        case _ if hasattr(value, "keys") and hasattr(value, "__getitem__"):
            return dict(value)
        case _ if hasattr(value, "tolist"):
            return value.tolist()
        case Sequence() | ValuesView():
            return list(value)
        case _ if any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):
            return str(value)
    return f"<{type(value).__name__}>"


def _named(value: object, fields: Sequence[Any]) -> dict[str, object]:
    return {one.name: getattr(value, one.name) for one in fields if hasattr(value, one.name)}


def follow(state: Any, path: list[tuple[Any, bool]]) -> object:
    """The end of a snapshot path, so that only the record is converted and not the whole state.

    As in the engine, an index that finds nothing gives None, and a missing field is an error.
    """
    for key, is_index in path:
        if isinstance(state, Mapping):
            spellings = [key, str(key), *([int(key)] if str(key).isdecimal() else [])]
            found = [state[one] for one in spellings if isinstance(one, str | int) and one in state]
        elif isinstance(state, list | tuple) and isinstance(key, int):
            found = [state[key]] if 0 <= key < len(state) else []
        else:
            # An index comes from the agent, and must not reach an object's methods or internals.
            is_field = not is_index or key in getattr(state, "__dict__", ())
            found = [getattr(state, key)] if is_field and hasattr(state, key) else []
        if not found:
            if is_index:
                return None
            raise AttributeError(f"the state has no field `{key}` there")
        state = found[0]
    return state
