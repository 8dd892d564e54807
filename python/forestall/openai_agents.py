"""Gates for the function tools of the OpenAI Agents SDK."""

import copy
import json
from collections.abc import Awaitable, Callable, Iterable
from decimal import Decimal
from types import FunctionType
from typing import Any, TypeAlias

from forestall import Gates, Rejected

try:
    from agents import FunctionTool, ModelBehaviorError, Tool
    from agents.tool_context import ToolContext
except ImportError as error:
    raise ImportError("this adapter needs an extra: install `forestall[openai-agents]`") from error

__all__ = ["guard"]

_Invoke: TypeAlias = Callable[[ToolContext[Any], str], Awaitable[Any]]


def guard(gates: Gates, tools: Iterable[FunctionTool]) -> list[Tool]:
    """Gated copies of the tools: `Agent(tools=guard(gates, [refund]))`.

    Calls belong to the session entered, or else to that of the run's `group_id`.
    """
    return [_gated_copy(gates, tool) for tool in tools]


def _gated_copy(gates: Gates, tool: FunctionTool) -> FunctionTool:
    # Not a guardrail: nothing tells one that its call was dropped, so it could not free the locks.
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"only function tools can be gated, not `{type(tool).__name__}`")
    gated = copy.copy(tool)
    invoker: Any = gated.on_invoke_tool
    if hasattr(invoker, "_invoke_tool_impl"):
        # This layer turns exceptions into text. Outside it, a failure would pass for a result.
        invoker._invoke_tool_impl = _gated(gates, tool.name, invoker._invoke_tool_impl)
    else:
        gated.on_invoke_tool = _gated(gates, tool.name, invoker)
    return gated


def _gated(gates: Gates, name: str, invoke: _Invoke) -> _Invoke:
    async def gated(context: ToolContext[Any], arguments: str) -> Any:
        session = gates._current(context.run_config.group_id if context.run_config else None)
        try:
            return await session.acall(
                name, _parse(name, arguments), lambda **_: invoke(context, arguments), raises=True
            )
        except Rejected as rejected:
            # The SDK's mark for an error, which need not fit the tool's output schema.
            vars(context)["_function_tool_default_failure_handled"] = True
            return str(rejected)

    # The SDK keeps what its approvals need in attributes of the function.
    if isinstance(invoke, FunctionType):
        vars(gated).update(vars(invoke))
    return gated


def _parse(name: str, arguments: str) -> dict[str, Any]:
    try:
        args = json.loads(arguments or "{}", parse_float=Decimal)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ModelBehaviorError(f"the arguments of `{name}` are not a JSON object")
    return args
