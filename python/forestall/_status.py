"""The gate on the statuses that route a pipeline, and its dispatcher."""

import os
from dataclasses import dataclass
from typing import Literal

from forestall._decision import Objection, Verdict
from forestall._mailbox import AsyncMailbox, Event, Mailbox
from forestall._native import StatusEngine
from forestall._store import store_location
from forestall._values import path_text, to_json


@dataclass(frozen=True, kw_only=True)
class StatusDecision:
    """What the gate made of a status. It is false if blocked, and as text it is the message."""

    verdict: Verdict
    reason: Literal["ALLOWED", "EXEMPT_OBSERVER", "UNKNOWN_AGENT", "NO_STATUS", "REJECTED"]
    agent: str
    status: str | None
    vocabulary: tuple[str, ...]
    message: str | None
    event: str | None
    """On an escalation, the failure event to emit."""
    rejections: tuple[Objection, ...]

    @property
    def allowed(self) -> bool:
        """Whether the status may go ahead."""
        return self.verdict in ("allow", "warn")

    def __bool__(self) -> bool:
        return self.allowed

    def __str__(self) -> str:
        return self.message or self.verdict


@dataclass(frozen=True, kw_only=True)
class Route:
    """What a pipeline does after an agent has answered. No kind is an empty success."""

    kind: Literal["next", "finished", "retry", "failed", "unrouted", "no_status"]
    agents: tuple[str, ...]
    """The subscribers of the status (`next`) or of the failure event (`failed`)."""
    decision: StatusDecision


class StatusGate:
    """Checks statuses against a registry. `config` may be a policy with a `status` key."""

    def __init__(
        self,
        registry: str | os.PathLike[str] | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        mode: Literal["off", "warn", "enforce"] | None = None,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        self._engine = StatusEngine(
            path_text(registry), path_text(config), mode, store_location(store)
        )

    def vocabulary(self, agent: str) -> list[str] | None:
        """The statuses that `agent` may emit, besides skip forms. None for an unknown agent."""
        return self._engine.vocabulary(agent)

    def decide(
        self, agent: str, status: str | None, *, run: str | None = None, id: str | None = None
    ) -> StatusDecision:
        """Decides and logs a status. With `run`, rejections count toward the agent's cap.

        A status that is sent again with the same `id` in its run is logged and counted once.
        """
        return self._route(agent, status, run, id).decision

    def dispatch(self, agent: str, output: object, *, run: str, id: str | None = None) -> Route:
        """Decides the status in an agent's output, and routes it by the same registry."""
        return self._route(agent, self._engine.status_of(to_json(output)), run, id)

    async def adispatch(
        self, agent: str, output: object, *, run: str, id: str | None = None
    ) -> Route:
        """Like `dispatch`, without blocking the event loop."""
        status = self._engine.status_of(to_json(output))
        with AsyncMailbox() as mailbox:
            self._engine.decide(agent, status, run, id, mailbox.post)
            return _read_route(await mailbox.next())

    def _route(self, agent: str, status: str | None, run: str | None, id: str | None) -> Route:
        mailbox = Mailbox()
        self._engine.decide(agent, status, run, id, mailbox.post)
        return _read_route(mailbox.next())


def _read_route(event: Event) -> Route:
    fields, route = event["decision"], event["route"]
    decision = StatusDecision(
        verdict=fields["verdict"],
        reason=fields["reason"],
        agent=fields["agent"],
        status=fields["status"],
        vocabulary=tuple(fields["allowed"]),
        message=fields["message"],
        event=fields.get("event"),
        rejections=tuple(Objection(**one) for one in fields.get("rejections", ())),
    )
    return Route(kind=route["route"], agents=tuple(route.get("agents", ())), decision=decision)
