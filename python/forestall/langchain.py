"""Gates for the tools of a LangChain agent."""

import functools
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

from forestall import Decision, Gates
from forestall._conversation import Messages, Source, read_messages
from forestall._dialogue import Dialogue, Question
from forestall._execution import Execution
from forestall._extras import needs_extra
from forestall._outcome import Result
from forestall._tool_call import ToolCall
from forestall._turn_end import TurnEnd, is_gated

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest, hook_config
    from langchain_core.messages import HumanMessage, ToolMessage
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langchain_core.utils.pydantic import get_fields, is_basemodel_subclass
    from langgraph.config import get_config
    from langgraph.constants import CONFIG_KEY_CHECKPOINTER
    from langgraph.types import Command, interrupt

    from forestall._models import by_schema_names, schema_name

__all__ = ["GateMiddleware"]

_Reply: TypeAlias = ToolMessage | Command[Any]


class GateMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gates an agent's tools: `create_agent(model, tools, middleware=[GateMiddleware(gates)])`.

    List it last, so that it sees each call as the tool will. Calls belong to the session entered,
    or else to that of the run's `thread_id`.
    """

    def __init__(self, gates: Gates) -> None:
        self._gates = gates
        # LangChain adds a step to the graph for each hook that the class has, so only a policy with
        # finish gates gets one that has theirs.
        if gates._has_finish_gates:
            self.__class__ = type(type(self).__name__, (_FinishHooks, type(self)), {})

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Reply]
    ) -> _Reply:
        return self._call(request).run(
            lambda execution: functools.partial(handler, _watched(request, execution)),
            functools.partial(_refusal, request),
        )

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Reply]]
    ) -> _Reply:
        return await self._call(request).arun(
            lambda execution: functools.partial(handler, _watched(request, execution)),
            functools.partial(_refusal, request),
        )

    def _call(self, request: ToolCallRequest) -> ToolCall:
        tool = request.tool
        args = _validated(tool, request.tool_call["args"]) if tool else request.tool_call["args"]
        return ToolCall(
            gates=self._gates,
            session=_thread(request.runtime.config),
            name=request.tool_call["name"],
            args=args,
            for_rules=by_schema_names(args),
            schema=functools.partial(_schema, tool) if tool else None,
            conversation=_conversation(request),
            dialogue=_dialogue(request),
            read=functools.partial(_outcome, request),
        )


class _FinishHooks(AgentMiddleware[Any, Any, Any]):
    _gates: Gates

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return _send_back(self._end(state).decide()) if self._ends_turn() else None

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return _send_back(await self._end(state).adecide()) if self._ends_turn() else None

    def _ends_turn(self) -> bool:
        return is_gated(self._gates) and not _is_inside_tool(get_config())

    def _end(self, state: Any) -> TurnEnd:
        last = state["messages"][-1]
        is_structured = isinstance(last, ToolMessage) and state.get("structured_response")
        output = state["structured_response"] if is_structured else str(last.text)
        return TurnEnd(self._gates, _thread(get_config()), _read(state), output)


def _send_back(message: str | None) -> dict[str, Any] | None:
    return {"messages": [HumanMessage(message)], "jump_to": "model"} if message else None


def _thread(config: RunnableConfig) -> str | None:
    thread = config.get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _conversation(request: ToolCallRequest) -> Source:
    if _is_inside_tool(request.runtime.config):
        return lambda: None  # A model wrote this agent's messages.
    return functools.partial(_read, request.state)


def _is_inside_tool(config: RunnableConfig) -> bool:
    """Whether another agent's tool runs this one, though that agent may have no gates."""
    *callers, _ = config.get("metadata", {}).get("langgraph_checkpoint_ns", "").split("|")
    return any(caller.startswith("tools:") for caller in callers)


def _read(state: Any) -> Messages:
    """Middleware marks the messages that it makes, such as a model's summary of earlier ones."""
    messages = (
        state["messages"] if isinstance(state, Mapping) else getattr(state, "messages", state)
    )
    return read_messages(it for it in messages if "lc_source" not in it.additional_kwargs)


def _dialogue(request: ToolCallRequest) -> Dialogue:
    # An interrupt can be resumed only from a checkpoint.
    if request.runtime.config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER):
        return Dialogue(ask=_interrupt, key=request.tool_call["id"] or "")
    return Dialogue()


def _interrupt(question: Question) -> bool:
    """In the shape of `HumanInTheLoopMiddleware`, so that what answers that answers this."""
    action = {"name": question.tool, "args": question.args, "description": question.message}
    review = {"action_name": question.tool, "allowed_decisions": ["approve", "reject"]}
    match interrupt({"action_requests": [action], "review_configs": [review]}):
        case True | {"decisions": [{"type": "approve"}]}:
            return True
    return False


def _schema(tool: BaseTool) -> object:
    return convert_to_openai_tool(tool)["function"]["parameters"]


def _validated(tool: BaseTool, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the tool will get them: after its aliases, defaults and validators."""
    declared: Any = tool.args_schema
    shown: Any = tool.tool_call_schema
    if not is_basemodel_subclass(declared):
        return args
    model = _without_injected(declared, shown)
    try:
        parsed = getattr(model, "model_validate", model.parse_obj)(args)
    except Exception:
        return args  # The tool has its own words for that.
    validated = dict(args)
    for name in get_fields(shown):
        field = get_fields(declared)[name]
        # LangChain shows the model the field's name, but the tool takes its alias.
        alias = schema_name(name, field) if hasattr(field, "validation_alias") else field.alias
        validated[name] = validated[alias] = getattr(parsed, name)
    return validated


@functools.lru_cache(maxsize=1024)
def _without_injected(declared: Any, shown: Any) -> Any:
    """The tool's model, less the need for what LangGraph adds only after the middleware has run."""
    injected = get_fields(declared).keys() - get_fields(shown).keys()
    optional = {"__annotations__": dict.fromkeys(injected, Any), **dict.fromkeys(injected)}
    return type(declared.__name__, (declared,), optional) if injected else declared


def _refusal(request: ToolCallRequest, decision: Decision) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(decision), name=call["name"], tool_call_id=call["id"], status="error")


def _watched(request: ToolCallRequest, execution: Execution) -> ToolCallRequest:
    """The request with a watched copy of its tool.

    `handle_tool_error` gives the same kind of message for a timeout as for a failure, and tells no
    callback. `_run` and `_arun` are the methods that LangChain asks every tool to implement.
    """
    tool = request.tool
    if tool is None or not _is_safe_to_copy(tool):
        return request
    read = functools.partial(_own_outcome, request)
    watched = tool.model_copy()
    vars(watched)["_run"] = execution.watch(tool._run, read)
    # The default `_arun` calls the copy's `_run` in a thread.
    if type(tool)._arun is not BaseTool._arun:
        vars(watched)["_arun"] = execution.watch(tool._arun, read)
    return request.override(tool=watched)


def _is_safe_to_copy(tool: BaseTool) -> bool:
    """A class with its own way in may keep state there, which a copy would lose."""
    entries = (tool.invoke, tool.ainvoke, tool.run, tool.arun)
    return all(getattr(one, "__module__", "").startswith("langchain_core.") for one in entries)


def _own_outcome(request: ToolCallRequest, value: object) -> Result:
    """The outcome of what the tool's function returned, before LangChain has made it a reply."""
    if any(isinstance(item, ToolMessage) for item in _messages(value)):
        return _outcome(request, value)
    has_artifact = request.tool and request.tool.response_format == "content_and_artifact"
    match value:
        case tuple((content, artifact)) if has_artifact:
            return Result(_result(content, artifact))
        case Command():
            return Result(None)
    return Result(value)


def _outcome(request: ToolCallRequest, reply: object) -> Result:
    for message in _messages(reply):
        if isinstance(message, ToolMessage) and message.tool_call_id == request.tool_call["id"]:
            result = _result(message.content, message.artifact)
            return Result(result, False if message.status == "error" else None)
    return Result(None)


def _messages(reply: object) -> list[Any]:
    """A tool may give a message, a command whose update holds one, or a list of either."""
    match reply:
        case list():
            return [message for item in reply for message in _messages(item)]
        case Command(update={"messages": messages} | (list() as messages)):
            return _messages(messages)
    return [reply]


def _result(content: object, artifact: object) -> object:
    """An MCP tool's result is put together again, so that it reads as it does behind the proxy."""
    match artifact:
        case {"structured_content": structured}:
            return {"content": content, "structuredContent": structured}
    return content
