"""Gates for the tools of a LangChain agent."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeAlias

from forestall import Decision, Gates, Session

try:
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.messages import ToolMessage
    from langgraph.errors import GraphBubbleUp, GraphInterrupt
    from langgraph.types import Command
    from pydantic import BaseModel, ValidationError
except ImportError as error:
    raise ImportError("this adapter needs an extra: install `forestall[langchain]`") from error

__all__ = ["GateMiddleware"]

_Reply: TypeAlias = ToolMessage | Command[Any]


class GateMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gates an agent's tools: `create_agent(model, tools, middleware=[GateMiddleware(gates)])`.

    List it last, so that it sees each call as the tool will. Calls belong to the session entered,
    or else to that of the run's `thread_id`.
    """

    def __init__(self, gates: Gates) -> None:
        self._gates = gates

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Reply]
    ) -> _Reply:
        session = self._session(request)
        decision = session.decide(request.tool_call["name"], _args(request))
        if not decision.allowed:
            return _refusal(request, decision)
        try:
            reply = handler(request)
        except BaseException as error:
            _record_raised(session, decision, error)
            raise
        result, ok = _outcome(request, reply)
        session.record(decision, result, ok=ok)
        return reply

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Reply]]
    ) -> _Reply:
        session = self._session(request)
        decision = await session.adecide(request.tool_call["name"], _args(request))
        if not decision.allowed:
            return _refusal(request, decision)
        try:
            reply = await handler(request)
        except BaseException as error:
            _record_raised(session, decision, error)
            raise
        result, ok = _outcome(request, reply)
        await session.arecord(decision, result, ok=ok)
        return reply

    def _session(self, request: ToolCallRequest) -> Session:
        thread = request.runtime.config.get("configurable", {}).get("thread_id")
        return self._gates._current(None if thread is None else str(thread))


def _args(request: ToolCallRequest) -> dict[str, Any]:
    """The arguments as the tool will get them: `"500"` must not slip past a rule on numbers."""
    args = request.tool_call["args"]
    schema = request.tool.tool_call_schema if request.tool else None
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        with suppress(ValidationError):  # The tool has its own words for that.
            return args | dict(schema.model_validate(args))
    return args


def _refusal(request: ToolCallRequest, decision: Decision) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(decision), name=call["name"], tool_call_id=call["id"], status="error")


def _outcome(request: ToolCallRequest, reply: _Reply) -> tuple[object, bool | None]:
    """The call's result, and False if it is marked as an error. A command holds it in an update."""
    update = reply.update if isinstance(reply, Command) else None
    messages = update.get("messages") if isinstance(update, dict) else None
    for message in messages if isinstance(messages, list) else [reply]:
        if isinstance(message, ToolMessage) and message.tool_call_id == request.tool_call["id"]:
            return message.content, False if message.status == "error" else None
    return None, None


def _record_raised(session: Session, decision: Decision, error: BaseException) -> None:
    if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
        session.record(decision, str(error), ok=False)
    else:
        # An interrupted tool starts again when the graph resumes, and is decided again then.
        session.abandon(decision, may_have_run=not isinstance(error, GraphInterrupt))
