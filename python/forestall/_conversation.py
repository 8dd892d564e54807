"""What the user and the agent have said, as a program or a framework holds it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

Messages: TypeAlias = list[dict[str, Any]]
Source: TypeAlias = Callable[[], Messages | None]
"""Called only if a gate reads the conversation. It gives None where that is not known."""

# Begins each message that sends an agent back, as in the engine.
SEND_BACK_MARK = "[Forestall]"
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_TEXT_BLOCKS = ("text", "input_text", "output_text")

outer: ContextVar[Source | None] = ContextVar("forestall_outer_conversation", default=None)
"""That of the agent whose tool is running. A model writes what an agent inside a tool is told."""


@contextmanager
def inside_tool(conversation: Source) -> Iterator[None]:
    before = outer.get()
    outer.set(before or conversation)
    try:
        yield
    finally:
        outer.set(before)


def read_messages(items: Iterable[object]) -> Messages:
    """Takes messages in the shapes of OpenAI, Anthropic and LangChain, or with `role` and `text`.

    Those of the system and of tools are left out, as is all that is not text.
    """
    if isinstance(items, str | Mapping):
        raise TypeError('a conversation is a list, such as `[{"role": "user", "text": "Hi"}]`')
    messages = []
    for item in items:
        role = _field(item, "role") or _field(item, "type")
        if role is None:
            raise TypeError(f"a message needs a `role`, and this `{type(item).__name__}` has none")
        text = _text(_field(item, "content") or _field(item, "text"))
        if role in _ROLES and text:
            messages.append({"role": _ROLES[role], "text": text, "at": _field(item, "at")})
    return messages


def times_sent_back(messages: Messages) -> int:
    """Since the user last wrote."""
    count = 0
    for message in messages:
        if message["role"] == "user":
            count = count + 1 if SEND_BACK_MARK in message["text"] else 0
    return count


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list | tuple) else ()
    texts = (
        block if isinstance(block, str) else _field(block, "text")
        for block in blocks
        if isinstance(block, str) or _field(block, "type") in _TEXT_BLOCKS
    )
    return "\n".join(texts)
