"""A τ²-bench transcript as JSON, in which the result of a rejected call names its `gate`."""

from collections.abc import Iterable
from typing import Any, TypeAlias

Message: TypeAlias = dict[str, Any]


def fired(messages: Iterable[Message]) -> list[str]:
    """The gates that rejected a call, each once."""
    return list(dict.fromkeys(message["gate"] for message in messages if "gate" in message))


def without_rejections(messages: Iterable[Message]) -> list[Message]:
    """What the evaluator may replay: it carries out every write that it finds, blocked or not.

    Results follow their calls in order, so they are paired by position. Ids may be empty or repeat.
    """
    kept: list[Message] = []
    rest = iter(messages)
    for message in rest:
        if not (calls := message.get("tool_calls")):
            kept.append(message)
            continue
        # A run that was cut short may end on calls with no result, which never ran.
        ran = [pair for pair in zip(calls, rest, strict=False) if "gate" not in pair[1]]
        if ran or message.get("content"):
            kept.append(message | {"tool_calls": [call for call, _ in ran] or None})
        kept.extend(result for _, result in ran)
    return kept


def for_saving(messages: Iterable[Message]) -> list[Message]:
    """Marks rejections as errors, so that no reader takes them for writes that were carried out.

    The provider's raw response is dropped, since it may echo the request.
    """
    return [
        {key: value for key, value in message.items() if key != "raw_data"}
        | ({"error": True} if "gate" in message else {})
        for message in messages
    ]
