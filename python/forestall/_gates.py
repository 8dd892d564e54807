"""A loaded policy, with the sources of its facts."""

from __future__ import annotations

import atexit
import functools
import inspect
import json
import os
import uuid
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias, TypeVar, overload

from forestall._attempt import Attempt
from forestall._decision import Decision
from forestall._dialogue import Question
from forestall._mailbox import log
from forestall._native import Engine, PolicyError, close_servers
from forestall._schemas import of_function
from forestall._session import Session, entered
from forestall._store import store_location
from forestall._values import path_text

F = TypeVar("F", bound=Callable[..., Any])
Moment: TypeAlias = datetime | str

atexit.register(close_servers)


def load(
    path: str | os.PathLike[str] | None = None,
    *,
    text: str = "",
    lookups: Mapping[str, Callable[..., Any]] | None = None,
    state: object = None,
    store: str | os.PathLike[str] | None = None,
    now: Moment | Callable[[], Moment] | None = None,
    only: Iterable[str] = (),
    without: Iterable[str] = (),
) -> Gates:
    """Loads a policy from a file, or from its `text`.

    Args:
        lookups: A plain or async function for each lookup, which gets its parameters in order and
            gives None where the record does not exist.
        state: What answers `snapshot` paths, and what Python gates are given: an object, or a
            function that returns one. It is read anew for each decision.
        store: The decision store. By default, the one that the command line uses. With
            `":memory:"` nothing is written to disk.
        now: A fixed time or a clock, in place of the real one.
        only: Keeps only these gates.
        without: Leaves these gates out.
    """
    if (path is None) == (not text):
        raise TypeError("give either a path or `text`")
    engine = Engine(path_text(path), text, _names(only), _names(without), store_location(store))
    return Gates(engine, lookups or {}, state, now)


class Gates:
    """An ordered suite of gates, from `load`. Threads and tasks can share one."""

    def __init__(
        self,
        engine: Engine,
        lookups: Mapping[str, Callable[..., Any]],
        state: Any,
        now: Moment | Callable[[], Moment] | None,
    ) -> None:
        self._engine, self._lookups, self._state, self._now = engine, dict(lookups), state, now
        self._predicates: dict[str, Callable[..., Any]] = {}
        # For each tool, what gives its schema. That is needed only after an evaluation error.
        self._schemas: dict[str, Callable[[], object]] = {}
        # Allowed calls that have not ended, by the `id()` of their decisions.
        self._open: dict[int, tuple[Attempt, weakref.ref[Decision]]] = {}
        described = json.loads(engine.describe())
        self._redacts: bool = described["redacts"]
        self._reads_conversation: bool = described["reads_conversation"]
        self._has_finish_gates: bool = described["has_finish_gates"]
        self._max_rejections: int = described["max_rejections"]
        declared = described["lookups"]
        self._timeouts: dict[str, float] = {one["name"]: one["timeout"] for one in declared}
        for name in self._lookups.keys() - self._timeouts.keys():
            known = ", ".join(self._timeouts) or "none"
            raise PolicyError(f"the policy has no lookup `{name}`; it has: {known}")
        for one in declared:
            name, has_path = one["name"], one["has_snapshot"] and state is not None
            if name in self._lookups and not callable(self._lookups[name]):
                raise TypeError(f"the lookup `{name}` must be a function, such as `records.get`")
            if not (name in self._lookups or has_path or one["is_live"]):
                log.warning("nothing answers the lookup %s: pass it in `lookups`", name)

    def session(
        self,
        id: str | None = None,
        *,
        context: object = None,
        conversation: Sequence[object] | None = None,
        confirm: Callable[[Question], bool | Awaitable[bool]] | None = None,
    ) -> Session:
        """The session with this id, or a new one.

        Args:
            context: What rules see under that name.
            conversation: Your list of messages, which is read anew for each decision.
            confirm: Asks the user about a call, for `otherwise: confirm`. Only True is a yes.
        """
        context = {} if context is None else context
        return Session(self, id or uuid.uuid4().hex, context, conversation, confirm)

    @overload
    def guard(self, function: F, /) -> F: ...

    @overload
    def guard(self, /, *, name: str | None = None, raises: bool = False) -> Callable[[F], F]: ...

    def guard(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        raises: bool = False,
    ) -> Any:
        """Puts a plain or async function behind the gates, as the tool of its name or of `name`.

        A blocked call returns its `Decision` or, with `raises`, raises `Rejected`. Calls belong to
        the innermost `with gates.session():`.
        """
        if function is None:
            return functools.partial(self.guard, name=name, raises=raises)
        if not callable(function):
            raise TypeError('name the tool with a keyword, as in `@gates.guard(name="refund")`')
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator does its work after it returns, so it cannot be guarded")
        tool, signature = name or function.__name__, inspect.signature(function)
        self._schemas[tool] = functools.partial(of_function, function)

        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            named = _named(signature, args, kwargs)
            return self._current().call(
                tool, named, lambda **_: function(*args, **kwargs), raises=raises
            )

        @functools.wraps(function)
        async def aguarded(*args: Any, **kwargs: Any) -> Any:
            named = _named(signature, args, kwargs)
            return await self._current().acall(
                tool, named, lambda **_: function(*args, **kwargs), raises=raises
            )

        return aguarded if inspect.iscoroutinefunction(function) else guarded

    def gate(
        self,
        tools: str | Iterable[str] = "*",
        *,
        name: str | None = None,
        before: str | None = None,
        mode: Literal["off", "warn", "enforce"] | None = None,
        on_error: Literal["allow", "reject"] | None = None,
    ) -> Callable[[F], F]:
        """Adds a plain or async function `g(tool, args, state)` as a gate: last, or `before` one.

        It returns a message or False to object, and None or True to pass.
        """
        if callable(tools):
            raise TypeError('name the tools to gate, as in `@gates.gate("refund")`')
        patterns = _names(tools)

        def add(predicate: F) -> F:
            gate = name or predicate.__name__
            try:
                inspect.signature(predicate).bind("tool", "args", "state")
            except TypeError:
                raise TypeError(f"the gate `{gate}` must take `(tool, args, state)`") from None
            # Registered first, since another thread may be deciding as soon as the engine has it.
            self._predicates.setdefault(gate, predicate)
            self._engine.add_gate(gate, patterns, before, mode, on_error)
            self._predicates[gate] = predicate
            return predicate

        return add

    def _current(self, id: str | None = None) -> Session:
        """The innermost session entered, or else that of `id`. With neither, history is unknown."""
        ours = (session for session in reversed(entered.get()) if session._gates is self)
        return next(ours, None) or Session(self, id, {})

    def _time(self) -> str | None:
        now = self._now() if callable(self._now) else self._now
        return now.isoformat() if isinstance(now, datetime) else now


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _named(
    signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """The arguments as the function will get them, defaults included."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif name not in ("self", "cls"):
            named[name] = value
    return named
