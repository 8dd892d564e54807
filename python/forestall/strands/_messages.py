"""The conversation in a Strands agent's messages.

Strands gives the user's role to summaries and guidance too, and does not mark them. So what the
program gives the agent is marked instead, in metadata that is saved with the session.
"""

import hashlib
from collections.abc import Iterable

from strands.types.content import Message

from forestall._conversation import Messages, read_messages

_MARK = "forestall_given"
# How a `Graph` and a `Swarm` begin an input that holds the words of other agents.
_FROM_AGENTS = ("Original Task:", "Context:\n")


def mark_given(messages: Iterable[Message]) -> None:
    for message in messages:
        if message["role"] == "user" and not text(message).startswith(_FROM_AGENTS):
            message.setdefault("metadata", {}).setdefault("custom", {})[_MARK] = _digest(message)


def conversation(messages: Iterable[Message]) -> Messages:
    said = (one for one in messages if one["role"] != "user" or _is_given(one))
    return read_messages({"role": one["role"], "text": text(one)} for one in said)


def text(message: Message) -> str:
    return "\n".join(block["text"] for block in message["content"] if "text" in block)


def _is_given(message: Message) -> bool:
    return bool(message.get("metadata", {}).get("custom", {}).get(_MARK) == _digest(message))


def _digest(message: Message) -> str:
    """A summary may take the place of a message's text, and keep its metadata."""
    return hashlib.sha256(text(message).encode(errors="replace")).hexdigest()
