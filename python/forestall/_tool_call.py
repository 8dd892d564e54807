"""A framework's call of a tool, on the way through the gates that every adapter takes."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from forestall._attempt import Attempt
from forestall._conversation import Source, inside_tool
from forestall._decision import Decision
from forestall._dialogue import Dialogue
from forestall._execution import Execution, Read
from forestall._gates import Gates

T = TypeVar("T")
Prepare: TypeAlias = Callable[[Execution], Callable[[], T]]
"""Gives the function that calls the tool. Until that starts, an interrupt withdraws the call."""

outer_session: ContextVar[str | None] = ContextVar("forestall_outer_session", default=None)
"""That of the agent whose tool is running. ADK and Strands give an agent inside a tool a new one,
in which it could do what the history forbids."""


@dataclass(kw_only=True)
class ToolCall:
    gates: Gates
    session: str | None
    """The framework's id. A session that has been entered comes first."""
    name: str
    args: Mapping[str, Any]
    for_rules: Mapping[str, Any] | None = None
    """The arguments, where rules see another form of them than predicates do."""
    schema: Callable[[], object] | None
    conversation: Source
    dialogue: Dialogue
    read: Read
    """Gives the outcome of the framework's reply."""

    def run(self, prepare: Prepare[T], refuse: Callable[[Decision], T]) -> T:
        """Gives the tool's reply or, for a blocked call, the one that `refuse` makes."""
        with self._attempt() as attempt:
            if not (decision := attempt.decide()):
                return refuse(decision)
            execution = Execution(attempt, self.read)
            with self._inside():
                return execution.run(prepare(execution))

    async def arun(self, prepare: Prepare[Awaitable[T]], refuse: Callable[[Decision], T]) -> T:
        with self._attempt() as attempt:
            if not (decision := await attempt.adecide()):
                return refuse(decision)
            execution = Execution(attempt, self.read)
            with self._inside():
                return await execution.arun(prepare(execution))

    def _attempt(self) -> Attempt:
        if self.schema:
            self.gates._schemas[self.name] = self.schema
        self.dialogue.conversation = self.conversation
        session = self.gates._current(self.session)
        return session._attempt(self.name, self.args, self.for_rules, self.dialogue)

    @contextmanager
    def _inside(self) -> Iterator[None]:
        before = outer_session.get()
        outer_session.set(before or self.session)
        try:
            with inside_tool(self.conversation):
                yield
        finally:
            outer_session.set(before)
