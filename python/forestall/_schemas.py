"""A function's signature as a JSON Schema, which settles whose fault an evaluation error is."""

import dataclasses
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence, Set
from decimal import Decimal
from types import NoneType, UnionType
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

# In this order, since a bool is an int and a string is a sequence.
_TYPES: list[tuple[type | tuple[type, ...], str]] = [
    (NoneType, "null"),
    (bool, "boolean"),
    ((int, float, Decimal), "number"),
    ((str, bytes), "string"),
    (Mapping, "object"),
    ((Sequence, Set), "array"),
]
# A class may hold itself.
_MAX_DEPTH = 5


def of_function(function: Callable[..., Any]) -> Schema:
    hints = _hints(function)
    schema: Schema = {"type": "object", "properties": {}}
    for name, parameter in inspect.signature(function).parameters.items():
        described = _of_type(hints.get(name), 0)
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = described
        elif parameter.kind is parameter.VAR_POSITIONAL:
            schema["properties"][name] = {"type": "array", "items": described}
        elif parameter.default is None:
            schema["properties"][name] = {"anyOf": [described, {"type": "null"}]}
        else:
            schema["properties"][name] = described
    return schema


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner)
    except (NameError, TypeError):  # A name that only a type checker imports.
        return {}


def _of_type(hint: Any, depth: int) -> Schema:
    """What is not understood is left open, as `{}`."""
    origin = typing.get_origin(hint) or hint
    arguments = typing.get_args(hint)
    if origin in (typing.Union, UnionType):
        return {"anyOf": [_of_type(one, depth) for one in arguments]}
    if not isinstance(origin, type) or depth > _MAX_DEPTH:
        return {}
    if typing.is_typeddict(origin) or dataclasses.is_dataclass(origin):
        fields = {name: _of_type(one, depth + 1) for name, one in _hints(origin).items()}
        return {"type": "object", "properties": fields}
    if issubclass(origin, tuple) and hasattr(origin, "_asdict"):
        return {"type": "object"}
    kind = next((name for classes, name in _TYPES if issubclass(origin, classes)), None)
    if kind == "array" and len(arguments) == 1:
        return {"type": kind, "items": _of_type(arguments[0], depth + 1)}
    return {"type": kind} if kind else {}
