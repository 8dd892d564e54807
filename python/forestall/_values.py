"""Python objects as the JSON that rules read."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence, Set
from datetime import date, time, timedelta
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


def plain(value: Any) -> object:
    """One step from an object toward JSON. The native side handles JSON's own types and Decimal."""
    match value:
        case Enum():
            return value.value
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():f}s"
        case UUID() | PurePath():
            return str(value)
        case bytes() | bytearray():
            return value.decode(errors="replace")
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
        case Set():
            return sorted(value, key=str)
        case type():
            return f"<{value.__name__}>"
        case _ if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        case _ if hasattr(value, "model_dump"):
            return value.model_dump(by_alias=True)
        case _ if hasattr(value, "keys") and hasattr(value, "__getitem__"):
            return dict(value)
        case Sequence():
            return list(value)
    return f"<{type(value).__name__}>"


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
