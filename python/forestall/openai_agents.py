"""Gates for the function tools of the OpenAI Agents SDK."""

import copy
import inspect
import json
import secrets
import traceback
from collections.abc import Awaitable, Callable, Iterable
from decimal import Decimal
from functools import partial
from importlib.metadata import version
from itertools import pairwise
from types import FunctionType
from typing import Any, TypeAlias

from forestall import Gates, Rejected
from forestall._conversation import Source, inside_tool, read_messages
from forestall._dialogue import Dialogue
from forestall._execution import Execution
from forestall._outcome import NoResult, Outcome, Result
from forestall._turn_end import TurnEnd, is_gated
from forestall._values import to_json

try:
    import agents.agent_tool_state as nested_runs
    import agents.tool
    from agents import (
        Agent,
        FunctionTool,
        ModelBehaviorError,
        RunContextWrapper,
        Runner,
        RunResult,
        Tool,
        UserError,
        function_tool,
        get_current_trace,
    )
    from agents.function_schema import function_schema
    from agents.tool_context import ToolContext
    from pydantic import BaseModel

    from forestall._models import by_schema_names
except ImportError as error:
    raise ImportError("this adapter needs an extra: install `forestall[openai-agents]`") from error

__all__ = ["guard", "run"]

_Invoke: TypeAlias = Callable[[ToolContext[Any], str], Awaitable[Any]]


# The SDK has no public place that sees every end of a call. A guardrail is not told that its call
# was dropped, so it could not free the locks, and around `on_invoke_tool` an exception is already
# text, so a failure would pass for a result. Hence two private names, which `guard` checks.
_INNER_INVOKE = "_invoke_tool_impl"
_ERROR_MARK = "_function_tool_default_failure_handled"
# Nor does it tell a tool's wrapper that an `as_tool` agent has paused, which only returns None.
_NESTED_RUN_FUNCTIONS = (
    "drop_agent_tool_run_result",
    "get_agent_tool_state_scope",
    "peek_agent_tool_run_result",
)


def guard(gates: Gates, tools: Iterable[FunctionTool]) -> list[Tool]:
    """Gated copies of the tools: `Agent(tools=guard(gates, [refund]))`.

    Calls belong to the session entered, or else to that of the run's `group_id`.
    """
    _check_sdk()
    return [_gated_copy(gates, tool) for tool in tools]


async def run(gates: Gates, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
    """`Runner.run`, with the finish gates. The SDK has no hook that can send an agent back."""
    config = options.get("run_config")
    group = config.get("group_id") if isinstance(config, dict) else config and config.group_id
    while True:
        result = await Runner.run(agent, input, **options)
        if result.interruptions or not is_gated(gates):
            return result
        so_far = result.to_input_list()
        session = options.get("session")
        messages = read_messages(await session.get_items() if session else so_far)
        if not (message := await TurnEnd(gates, group, messages, result.final_output).adecide()):
            return result
        # Where the SDK or the provider keeps the earlier items, it gets only the new one.
        is_chained = options.get("previous_response_id") or options.get("auto_previous_response_id")
        if is_chained:
            options["previous_response_id"] = result.last_response_id
        is_kept = session or is_chained or options.get("conversation_id")
        agent = result.last_agent
        input = [*([] if is_kept else so_far), {"role": "user", "content": message}]
        options["context"] = result.context_wrapper.context
        if limit := options.get("max_turns"):
            options["max_turns"] = limit - len(result.raw_responses)


def _check_sdk() -> None:
    sample = function_tool(lambda: None, name_override="sample")
    invoker = copy.copy(sample).on_invoke_tool
    can_wrap = hasattr(invoker, _INNER_INVOKE) and invoker is not sample.on_invoke_tool
    can_mark = getattr(agents.tool, "_DEFAULT_FAILURE_HANDLED_ATTR", None) == _ERROR_MARK
    sees_pauses = all(getattr(nested_runs, name, None) for name in _NESTED_RUN_FUNCTIONS)
    if not (can_wrap and can_mark and sees_pauses):
        raise RuntimeError(
            f"this version of Forestall cannot gate the tools of `openai-agents` "
            f"{version('openai-agents')}: upgrade Forestall, or install `openai-agents==0.28.*`"
        )


def _gated_copy(gates: Gates, tool: FunctionTool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"only function tools can be gated, not `{type(tool).__name__}`")
    gated = copy.copy(tool)
    invoker = gated.on_invoke_tool
    # A tool that was built by hand has no inner layer, and its exceptions come through.
    if inner := getattr(invoker, _INNER_INVOKE, None):
        setattr(invoker, _INNER_INVOKE, _gated(gates, tool, inner))
    else:
        gated.on_invoke_tool = _gated(gates, tool, invoker)
    if tool.needs_approval is not True and gates._engine.may_ask_user(tool.name):
        gated.needs_approval = partial(_needs_approval, gates, tool)
    return gated


async def _needs_approval(
    gates: Gates,
    tool: FunctionTool,
    context: RunContextWrapper[Any],
    args: dict[str, Any],
    call_id: str,
) -> bool:
    """The SDK asks this before it calls the tool, and shows it nothing of the run's `group_id`."""
    if callable(tool.needs_approval) and await _awaited(
        tool.needs_approval(context, args, call_id)
    ):
        return True
    trace = get_current_trace()
    session = gates._current(getattr(trace, "group_id", None))
    if session._confirm:
        return False
    if session.id is None and gates._engine.reads_history(tool.name):
        return True  # Without the history, it cannot be known that no rule would ask.
    dialogue = Dialogue(_conversation(context), ask=bool, key=call_id, only_to_prompt=True)
    with session._attempt(tool.name, args, None, dialogue) as attempt:
        return (await attempt.adecide()).verdict == "hold"


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _conversation(context: RunContextWrapper[Any]) -> Source:
    return lambda: read_messages(context.turn_input)


def _dialogue(context: ToolContext[Any]) -> Dialogue:
    """The SDK's approval is of these exact arguments, so it answers what a rule asks of them."""
    dialogue = Dialogue(_conversation(context))
    # After `always_approve`, it also calls approved what the user has never seen.
    is_blanket = context.is_tool_approved(context.tool_name, secrets.token_hex())
    if context.is_tool_approved(context.tool_name, context.tool_call_id) and not is_blanket:
        dialogue.ask = lambda _: True
        dialogue.key = context.tool_call_id
        dialogue.answer = True
    return dialogue


def _gated(gates: Gates, tool: FunctionTool, invoke: _Invoke) -> _Invoke:
    name = tool.name
    model = _parameters(tool)
    gates._schemas[name] = lambda: tool.params_json_schema

    async def gated(context: ToolContext[Any], arguments: str) -> Any:
        session = gates._current(context.run_config.group_id if context.run_config else None)
        args = _validated(model, arguments) or _parse(name, arguments)
        try:
            with session._attempt(name, args, None, _dialogue(context)) as attempt:
                if not (decision := await attempt.adecide()):
                    _drop_paused_run(context)
                    raise Rejected(decision)
                read = partial(_outcome, context)
                execution = Execution(attempt, read, partial(_is_output_error, tool))
                with inside_tool(_conversation(context)):
                    return await execution.arun(partial(invoke, context, arguments))
        except Rejected as rejected:
            # An error need not fit the tool's output schema.
            setattr(context, _ERROR_MARK, True)
            return str(rejected)

    # The SDK keeps what its approvals need in attributes of the function.
    if isinstance(invoke, FunctionType):
        vars(gated).update(vars(invoke))
    return gated


def _outcome(context: ToolContext[Any], reply: object) -> Outcome:
    # The SDK calls the tool again when the run resumes, perhaps in another process.
    return NoResult.NOT_RUN if _is_paused(context) else Result(reply)


def _is_paused(context: ToolContext[Any]) -> bool:
    """Whether the tool is an agent whose run waits for an approval."""
    if context.tool_call is None:
        return False
    scope = nested_runs.get_agent_tool_state_scope(context)
    run = nested_runs.peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(run and run.interruptions)


def _drop_paused_run(context: ToolContext[Any]) -> None:
    """Otherwise the SDK pauses again, and the model never hears why the call was blocked."""
    if context.tool_call and _is_paused(context):
        scope = nested_runs.get_agent_tool_state_scope(context)
        nested_runs.drop_agent_tool_run_result(context.tool_call, scope_id=scope)


def _is_output_error(tool: FunctionTool, error: BaseException) -> bool:
    """Whether the tool ran and its result failed `output_type`. The SDK discards that result."""
    if tool.output_json_schema is None:
        return False
    # What a validator raises is not always turned into the SDK's own error.
    frames = traceback.walk_tb(error.__traceback__)
    calls = pairwise(frame.f_globals.get("__name__") for frame, _ in frames)
    return isinstance(error, UserError) or ("agents.tool", "pydantic.type_adapter") in calls


def _parameters(tool: FunctionTool) -> type[BaseModel] | None:
    """The model that validates the tool's arguments. A tool that was built by hand has none."""
    try:
        schema = function_schema(
            tool.__wrapped__,
            name_override=tool.name,
            use_docstring_info=False,
            strict_json_schema=False,
        )
    except Exception:
        return None
    return schema.params_pydantic_model


def _validated(model: type[BaseModel] | None, arguments: str) -> dict[str, Any] | None:
    """The arguments as the tool will get them. None where the tool is going to refuse them."""
    if model is None:
        return None
    try:
        validated = to_json(by_schema_names(model(**json.loads(arguments or "{}"))))
    except Exception:
        return None
    args: dict[str, Any] = json.loads(validated, parse_float=Decimal)
    return args


def _parse(name: str, arguments: str) -> dict[str, Any]:
    try:
        args = json.loads(arguments or "{}", parse_float=Decimal)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ModelBehaviorError(f"the arguments of `{name}` are not a JSON object")
    return args
