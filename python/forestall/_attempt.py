"""One call on its way through the engine: the facts that it asks for, and how it ends.

Only `Exception` is ever caught for good. Whatever leaves the `with` block of an `Attempt`, such as
an interrupt between any two steps, ends the call and goes on. Dropping the admission is not enough:
a traceback keeps it alive, and it renews its locks for as long as it lives.
"""

from __future__ import annotations

import asyncio
import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self

from forestall._decision import Decision, read_decision
from forestall._dialogue import Dialogue, Question
from forestall._mailbox import AsyncMailbox, Event, IfLoopCloses, Mailbox, log
from forestall._outcome import NoResult, Outcome, Result
from forestall._sqlite import run_query
from forestall._values import follow, to_json

if TYPE_CHECKING:
    from forestall._gates import Gates
    from forestall._native import Admission, Post


class Attempt:
    def __init__(
        self,
        gates: Gates,
        tool: str,
        args: Mapping[str, Any],
        session: str | None,
        context: object,
        for_rules: Mapping[str, Any] | None = None,
        dialogue: Dialogue | None = None,
    ) -> None:
        """Predicates are given `args`. So are rules, unless there is another form `for_rules`."""
        if isinstance(args, str | bytes):
            raise TypeError("`args` is text: pass the arguments parsed, with `json.loads`")
        self._gates, self._tool, self._args = gates, tool, args
        self._for_rules = args if for_rules is None else for_rules
        self._session, self._context = session, context
        self._dialogue = dialogue
        # What the latest decision wants the user to be asked.
        self._prompt: str | None = None
        # Set for as long as the call is this object's to end.
        self._admission: Admission | None = None
        self.may_have_run = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.give_up()

    def decide(self) -> Decision:
        decision = self._decide_once()
        if self._drops_answer():
            decision = self._decide_once()
        if dialogue := self._asking():
            dialogue.answer = _wait_for(self._ask_user(dialogue), None) is True
            decision = self._decide_once()
        return decision

    async def adecide(self) -> Decision:
        decision = await self._adecide_once()
        if self._drops_answer():
            decision = await self._adecide_once()
        if dialogue := self._asking():
            answer = self._ask_user(dialogue)
            dialogue.answer = (await answer if inspect.isawaitable(answer) else answer) is True
            decision = await self._adecide_once()
        return decision

    def _drops_answer(self) -> bool:
        """A yes that came with the call, and was not to this very question, counts for nothing."""
        dialogue = self._asking()
        if dialogue is None or dialogue.answer is None:
            return False
        dialogue.answer = None
        return True

    def _asking(self) -> Dialogue | None:
        is_asking = self._prompt and self._dialogue and not self._dialogue.only_to_prompt
        return self._dialogue if is_asking else None

    def _ask_user(self, dialogue: Dialogue) -> object:
        question = Question(self._prompt or "", self._tool, self._args)
        return dialogue.ask(question) if dialogue.ask else None

    def _decide_once(self) -> Decision:
        mailbox = Mailbox()
        self._start(mailbox)
        while (event := mailbox.next())["event"] == "need":
            with self._failing(event):
                value = self._ask(event)
                self._answer(event, _wait_for(value, self._timeout(event)))
        return self._conclude(event)

    async def _adecide_once(self) -> Decision:
        with AsyncMailbox() as mailbox, IfLoopCloses(self.give_up):
            self._start(mailbox)
            return self._conclude(await self._serve(mailbox))

    async def _serve(self, mailbox: AsyncMailbox) -> Event:
        """Answers the engine's needs until it is done."""
        fetching: list[asyncio.Task[None]] = []
        try:
            while (event := await mailbox.next())["event"] == "need":
                with self._failing(event):
                    if event["source"] == "sqlite":
                        value = asyncio.to_thread(self._ask, event)
                    else:
                        value = self._ask(event)
                    if inspect.isawaitable(value):
                        fetching.append(asyncio.create_task(self._fetch(event, value, mailbox)))
                    else:
                        self._answer(event, value)
        finally:
            for task in fetching:
                task.cancel()
        if event["event"] == "cancelled":
            raise asyncio.CancelledError
        return event

    async def _fetch(self, need: Event, value: Any, mailbox: AsyncMailbox) -> None:
        try:
            with self._failing(need):
                self._answer(need, await _within(value, self._timeout(need)))
        except asyncio.CancelledError:
            mailbox.deliver('{"event": "cancelled"}')
            raise

    def end(self, outcome: Outcome) -> None:
        """Does nothing for a call that has ended."""
        if admission := self._admission:
            mailbox = Mailbox()
            self._report(admission, outcome, mailbox.post)
            mailbox.next()
            self._admission = None

    async def aend(self, outcome: Outcome) -> None:
        if admission := self._admission:
            with AsyncMailbox() as mailbox:
                self._report(admission, outcome, mailbox.post)
                await mailbox.next()
            self._admission = None

    def give_up(self) -> None:
        """Waits for the store even in a coroutine, because the process may be about to exit."""
        self.end(NoResult.MAY_HAVE_RUN if self.may_have_run else NoResult.NOT_RUN)

    def let_go(self) -> None:
        """Leaves the call for a copy of this object to end."""
        self._admission = None

    def _report(self, admission: Admission, outcome: Outcome, post: Post) -> None:
        if not isinstance(outcome, Result):
            admission.give_up(outcome is NoResult.MAY_HAVE_RUN, post)
            return
        value, ok = outcome.value, outcome.ok
        if ok is None:
            ok = not (isinstance(value, str) and self._gates._engine.is_error_text(value))
        if not (ok and admission.finish_if_plain(value, post)):
            admission.finish(_recordable(value), ok, post)

    def _start(self, mailbox: Mailbox | AsyncMailbox) -> None:
        gates = self._gates
        self._admission = gates._engine.admit(
            self._tool,
            to_json(self._for_rules),
            self._session,
            to_json(self._context),
            gates._time(),
            set(gates._lookups),
            gates._state is not None,
            self._dialogue.to_json() if self._dialogue else None,
            mailbox.post,
        )
        self._admission.start()

    def _ask(self, need: Event) -> Any:
        gates = self._gates
        if need["source"] == "function":
            return gates._lookups[need["name"]](*need["args"])
        if need["source"] == "sqlite":
            return run_query(need["detail"])
        if need["source"] == "schema":
            return _schema(gates._schemas.get(*need["args"]))
        state = gates._state() if callable(gates._state) else gates._state
        if need["source"] == "state":
            return follow(state, need["detail"] or [])
        return gates._predicates[need["name"]](self._tool, self._args, state)

    def _answer(self, need: Event, value: object) -> None:
        if need["source"] == "predicate":
            value = _objection(need["name"], value)
        if self._admission:
            self._admission.answer(need["token"], to_json(value))

    def _timeout(self, need: Event) -> float | None:
        # A query keeps its own time, so that waiting for a thread does not count.
        return None if need["source"] == "sqlite" else self._gates._timeouts.get(need["name"])

    @contextmanager
    def _failing(self, need: Event) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A lookup's error may only mean "not found". If not, the decision reports it.
            if need["source"] == "predicate":
                self._log_raised(need["name"], error)
            if self._admission:
                self._admission.fail(need["token"], f"{type(error).__name__}: {error}")

    def _log_raised(self, gate: str, error: Exception) -> None:
        if not self._gates._redacts:
            log.error("gate %s raised on a call of %s", gate, self._tool, exc_info=error)
            return
        # The error's text may quote a secret. The decision's errors have it without.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("gate %s raised on a call of %s\n%s", gate, self._tool, frames)

    def _conclude(self, event: Event) -> Decision:
        decision = read_decision(event)
        self._prompt = event["decision"].get("prompt")
        if not decision.allowed:
            self._admission = None
        for error in decision.errors:
            log.warning(
                "gate %s could not be evaluated: %s (cause: %s)",
                error.gate,
                error.message,
                error.cause,
            )
        for warning in decision.warnings:
            log.warning("gate %s warns of a call of %s", warning.gate, self._tool)
        return decision


def _schema(describe: Callable[[], object] | None) -> object:
    """A tool whose types have no JSON Schema is one with no schema, and nothing has failed."""
    try:
        return describe() if describe else None
    except Exception:
        return None


def _recordable(result: object) -> str:
    """The tool has run, so a result that has no JSON must not keep its call from ending."""
    try:
        return to_json(result)
    except Exception:
        return "null"


def _objection(gate: str, ruling: object) -> str | None:
    match ruling:
        case None | True:
            return None
        case False | "":
            return f"The call breaks the rule {gate}."
        case str():
            return ruling
    raise TypeError(f"a gate returns a message, None or a bool, not {type(ruling).__name__}")


async def _within(value: Any, seconds: float | None) -> object:
    try:
        return await asyncio.wait_for(value, seconds)
    except TimeoutError as error:
        raise TimeoutError(str(error) or f"the lookup took longer than {seconds}s") from None


def _wait_for(value: Any, seconds: float | None) -> object:
    """Runs an async function's result for a caller that is not async."""
    if not inspect.isawaitable(value):
        return value
    # This thread may be inside an event loop already, which cannot be entered twice.
    loop = asyncio.new_event_loop()
    task = loop.create_task(_within(value, seconds))

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(run).result()
        except BaseException:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(task.cancel)
            raise
    return task.result()
