"""What a call brings of its user: their messages, and a way to ask them."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from forestall._conversation import Source
from forestall._values import to_json


@dataclass(frozen=True)
class Question:
    """A call that the user is to confirm. As text, it is the rule's message with the call."""

    message: str
    tool: str
    args: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.message}\n\n{self.tool} {to_json(self.args)}"


@dataclass
class Dialogue:
    conversation: Source | None = None
    reply: str | None = None
    """Makes the call an attempt to finish."""
    ask: Callable[[Question], object] | None = None
    """Gives True for a yes. A framework's may raise, to pause its run."""
    key: str = field(default_factory=secrets.token_hex)
    """Ties an answer to its question. A run that resumes must give the same one."""
    answer: bool | None = None
    only_to_prompt: bool = False
    """Unless the user must be asked, nothing is decided or stored."""

    @classmethod
    def answered(cls, key: str, answer: bool) -> Self:
        """The framework has asked about this exact call, and cannot ask about it a second time."""
        return cls(ask=lambda _: answer, key=key, answer=answer)

    def to_json(self) -> str:
        return to_json(
            {
                "conversation": self.conversation() if self.conversation else None,
                "reply": self.reply,
                "key": self.key if self.ask else None,
                "answer": self.answer,
                "only_to_prompt": self.only_to_prompt,
            }
        )
