"""The tool of an allowed call, from its start to the outcome that ends the call."""

import copy
import functools
import inspect
import sys
from collections.abc import Awaitable, Callable
from threading import get_ident
from typing import Any, TypeAlias, TypeVar

from forestall._attempt import Attempt
from forestall._mailbox import IfLoopCloses
from forestall._outcome import NoResult, Outcome, Result, of_error

T = TypeVar("T")
Read: TypeAlias = Callable[[Any], Outcome]


class Execution:
    """Use it inside `with attempt:`, which ends the call if an interrupt keeps this from doing so.

    `read` gives the outcome of a reply.
    """

    def __init__(self, attempt: Attempt, read: Read = Result) -> None:
        self._attempt = attempt
        self._read = read
        self._earlier = sys.exception()
        # The outcome of a watched function, and its thread for as long as it runs.
        self._watched: Outcome | None = None
        self._thread: int | None = None
        # The call, once it has been left for that thread to end.
        self._left: Attempt | None = None

    def run(self, tool: Callable[[], T]) -> T:
        try:
            self._attempt.may_have_run = True
            reply = tool()
        except BaseException as error:
            self._attempt.end(self._settle(self._of_error(error)))
            raise
        self._attempt.end(self._settle(self._read(reply)))
        return reply

    async def arun(self, tool: Callable[[], Awaitable[T] | T]) -> T:
        try:
            with IfLoopCloses(self._give_up):
                self._attempt.may_have_run = True
                started = tool()
                reply: T = await started if inspect.isawaitable(started) else started
        except Exception as error:
            await self._attempt.aend(self._settle(self._of_error(error)))
            raise
        except BaseException:
            # Not awaited, since the event loop may never run this task again.
            self._give_up()
            raise
        await self._attempt.aend(self._settle(self._read(reply)))
        return reply

    def watch(self, function: Callable[..., Any], read: Read) -> Callable[..., Any]:
        """Wraps the tool's own function, for a framework that may hide what became of it.

        It may turn an error into text, fail after the function has returned, or stop waiting for
        its thread. Such a thread keeps the call's locks, and ends the call when it is done.
        """

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            try:
                self._thread = get_ident()
                value = function(*args, **kwargs)
                self._watched = None if inspect.isawaitable(value) else read(value)
                return value
            except BaseException as error:
                self._watched = self._of_error(error)
                raise
            finally:
                self._thread = None
                self._end_if_left()

        @functools.wraps(function)
        async def awatched(*args: Any, **kwargs: Any) -> Any:
            try:
                value = await function(*args, **kwargs)
            except BaseException as error:
                self._watched = self._of_error(error)
                raise
            self._watched = read(value)
            return value

        return awatched if inspect.iscoroutinefunction(function) else watched

    def take_over(self) -> Attempt:
        """Gives the call to an adapter that knows better how it ends, and must then end it."""
        attempt = copy.copy(self._attempt)
        self._attempt.let_go()
        return attempt

    def _give_up(self) -> None:
        outcome = NoResult.MAY_HAVE_RUN if self._attempt.may_have_run else NoResult.NOT_RUN
        self._attempt.end(self._settle(outcome))

    def _of_error(self, error: BaseException) -> Outcome:
        return of_error(error, self._earlier)

    def _settle(self, reported: Outcome) -> Outcome:
        """Short of a success, the framework's word counts for less than the function's own."""
        if isinstance(reported, Result) and reported.ok is not False:
            return reported
        if self._thread not in (None, get_ident()):
            self._left = self.take_over()
            # Each side writes before it reads, so one of them at least ends the call.
            self._end_if_left()
        match self._watched:
            case None | Result(ok=False):
                return reported
        return self._watched

    def _end_if_left(self) -> None:
        if self._left and self._thread is None:
            with self._left:
                self._left.end(self._watched or NoResult.MAY_HAVE_RUN)
