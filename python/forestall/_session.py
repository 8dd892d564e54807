"""One conversation, and the ways to make a gated call in it."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self, TypeVar

from forestall._attempt import Attempt
from forestall._conversation import Source, outer, read_messages
from forestall._decision import Decision, Rejected
from forestall._dialogue import Dialogue, Question
from forestall._execution import Execution
from forestall._outcome import NoResult, Result

if TYPE_CHECKING:
    from forestall._gates import Gates

T = TypeVar("T")

_ASYNC_HANDLER = "the handler is async: use `await session.acall(...)`"

entered: ContextVar[tuple[Session, ...]] = ContextVar("forestall_sessions", default=())


class Session:
    """The calls of one conversation, which share a history and the cap.

    Get one from `Gates.session`. Inside `with session:`, guarded tools belong to it.
    """

    def __init__(
        self,
        gates: Gates,
        id: str | None,
        context: object,
        conversation: Sequence[object] | None = None,
        confirm: Callable[[Question], bool | Awaitable[bool]] | None = None,
    ) -> None:
        self.id = id
        self.context = context
        self.conversation = conversation
        self._confirm = confirm
        self._gates = gates

    def __enter__(self) -> Self:
        entered.set((*entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        entered.set(entered.get()[:-1])

    def call(
        self, tool: str, args: Mapping[str, Any], handler: Callable[..., T], *, raises: bool = False
    ) -> T | Decision:
        """Decides a call and, unless it is blocked, gives `handler(**args)`.

        A blocked call gives its `Decision` or, with `raises`, raises `Rejected`.
        """
        if inspect.iscoroutinefunction(handler):
            raise TypeError(_ASYNC_HANDLER)
        with self._attempt(tool, args) as attempt:
            if not (decision := attempt.decide()):
                return _blocked(decision, raises)
            return Execution(attempt).run(lambda: _not_async(handler(**args)))

    async def acall(
        self,
        tool: str,
        args: Mapping[str, Any],
        handler: Callable[..., Awaitable[T] | T],
        *,
        raises: bool = False,
    ) -> T | Decision:
        """Like `call`, without blocking the event loop. The handler may be async."""
        with self._attempt(tool, args) as attempt:
            if not (decision := await attempt.adecide()):
                return _blocked(decision, raises)
            return await Execution(attempt).arun(lambda: handler(**args))

    def decide(self, tool: str, args: Mapping[str, Any]) -> Decision:
        """Decides a call. An allowed one holds its locks until you `record` or `abandon` it."""
        attempt = self._attempt(tool, args)
        # Not `with`: an interrupt as that block ends would leave the call open.
        try:
            return self._keep(attempt.decide(), attempt)
        except BaseException:
            attempt.give_up()
            raise

    async def adecide(self, tool: str, args: Mapping[str, Any]) -> Decision:
        """Like `decide`, without blocking the event loop."""
        attempt = self._attempt(tool, args)
        try:
            return self._keep(await attempt.adecide(), attempt)
        except BaseException:
            attempt.give_up()
            raise

    def record(self, decision: Decision, result: object = None, *, ok: bool | None = None) -> None:
        """Records what the tool returned. Does nothing for a call that was blocked.

        Without `ok`, the call succeeded unless its result is text that matches `error_pattern`.
        """
        try:
            if attempt := self._kept(decision):
                attempt.end(Result(result, ok))
        finally:
            self.abandon(decision)

    async def arecord(
        self, decision: Decision, result: object = None, *, ok: bool | None = None
    ) -> None:
        """Like `record`, without blocking the event loop."""
        try:
            if attempt := self._kept(decision):
                await attempt.aend(Result(result, ok))
        finally:
            self.abandon(decision)

    def abandon(self, decision: Decision, *, may_have_run: bool = True) -> None:
        """Ends a call that has no result.

        One that may have run stays pending, and its locks run out after `lock_timeout`. Any other
        leaves the history, and gives back its locks and its approval.
        """
        outcome = NoResult.MAY_HAVE_RUN if may_have_run else NoResult.NOT_RUN
        if attempt := self._kept(decision):
            attempt.end(outcome)
            self._gates._open.pop(id(decision), None)

    def finish(self, reply: str = "") -> Decision:
        """Decides whether the agent may end its turn with `reply`.

        On `reject`, give the agent the message and let it go on. On `escalate`, let it stop.
        """
        with self._finishing(reply) as attempt:
            return attempt.decide()

    async def afinish(self, reply: str = "") -> Decision:
        """Like `finish`, without blocking the event loop."""
        with self._finishing(reply) as attempt:
            return await attempt.adecide()

    def _finishing(self, reply: str, seen: Source | None = None) -> Attempt:
        dialogue = Dialogue(self._messages(seen), reply=reply)
        return Attempt(self._gates, "(finish)", {}, self.id, self.context, None, dialogue)

    def _attempt(
        self,
        tool: str,
        args: Mapping[str, Any],
        for_rules: Mapping[str, Any] | None = None,
        offered: Dialogue | None = None,
    ) -> Attempt:
        """What the session was given itself comes before what a framework has `offered`."""
        dialogue = None
        may_ask = self._gates._engine.may_ask_user(tool)
        if may_ask or self._gates._reads_conversation:
            dialogue = offered or Dialogue()
            conversation = self._messages(dialogue.conversation)
            if self._confirm or not may_ask:
                dialogue = Dialogue(ask=self._confirm if may_ask else None)
            dialogue.conversation = conversation
        return Attempt(self._gates, tool, args, self.id, self.context, for_rules, dialogue)

    def _messages(self, seen: Source | None) -> Source | None:
        if not self._gates._reads_conversation:
            return None
        if self.conversation is not None:
            return functools.partial(read_messages, self.conversation)
        return outer.get() or seen

    def _keep(self, decision: Decision, attempt: Attempt) -> Decision:
        if decision.allowed:
            # Not on this object: another one for the same session may end the call.
            open_calls = self._gates._open
            # No Python code, as `weakref.finalize` has: an interrupt in it would be swallowed.
            forget = functools.partial(open_calls.pop, id(decision))
            open_calls[id(decision)] = attempt, weakref.ref(decision, forget)
        return decision

    def _kept(self, decision: Decision) -> Attempt | None:
        attempt, _ = self._gates._open.get(id(decision), (None, None))
        return attempt


def _not_async(result: T) -> T:
    if inspect.iscoroutine(result):
        # It would run after its locks were freed.
        result.close()
        raise TypeError(_ASYNC_HANDLER)
    return result


def _blocked(decision: Decision, raises: bool) -> Decision:
    if raises:
        raise Rejected(decision)
    return decision
