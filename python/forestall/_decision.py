"""The answer to a call."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Verdict: TypeAlias = Literal["allow", "warn", "reject", "escalate", "hold"]


@dataclass(frozen=True, kw_only=True)
class GateError:
    """A rule that could not be evaluated. Rules are numbered from 1."""

    gate: str
    rule: int | None
    cause: Literal["call", "outside", "gate"]
    """Whose fault it is. By default, only a fault of the gate lets the call through."""
    message: str


@dataclass(frozen=True, kw_only=True)
class Objection:
    """What one gate said. `status` is set by a status gate."""

    gate: str
    message: str
    status: str | None = None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What the gates made of a call. It is false if blocked, and as text it is the message."""

    verdict: Verdict
    gate: str | None
    message: str | None
    errors: tuple[GateError, ...]
    warnings: tuple[Objection, ...]
    rejections: tuple[Objection, ...]
    """On an escalation, the rejections that led to it."""
    id: int | None
    """The decision's id in the store, for `forestall explain`."""

    @property
    def allowed(self) -> bool:
        """Whether the call may go ahead."""
        return self.verdict in ("allow", "warn")

    def __bool__(self) -> bool:
        return self.allowed

    def __str__(self) -> str:
        return self.message or self.verdict


class Rejected(Exception):  # noqa: N818 (a verdict, not a fault)
    """A blocked call, for callers who prefer an exception. As text, it is the agent's message."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision


def read_decision(event: dict[str, Any]) -> Decision:
    fields = event["decision"]
    return Decision(
        verdict=fields["verdict"],
        gate=fields["gate"],
        message=fields["message"],
        errors=tuple(GateError(**error) for error in fields["errors"]),
        warnings=tuple(Objection(**one) for one in fields.get("warnings", ())),
        rejections=tuple(Objection(**one) for one in fields.get("rejections", ())),
        id=event["id"],
    )
