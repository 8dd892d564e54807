"""An ADK tool's schema, and its arguments as it will get them."""

import inspect
from collections.abc import Callable
from typing import Any

from google.adk.agents import Context
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool

from forestall._models import by_schema_names, validated


def schema(tool: BaseTool) -> object:
    request: Any = LlmRequest()
    request.append_tools([tool])
    [declared] = request.config.tools[0].function_declarations
    return declared.parameters_json_schema or declared.parameters.json_schema.model_dump(
        mode="json", by_alias=True, exclude_none=True
    )


async def read_arguments(tool: BaseTool, args: dict[str, Any], context: Context) -> Any:
    if isinstance(tool, AgentTool):
        return validated(getattr(tool.agent, "input_schema", None), args)
    if not isinstance(tool, FunctionTool):
        return args
    converted = await _converted(tool.func, args, context)
    # A subclass may hand its function what ADK's own class leaves out, as through `**kwargs`.
    kept = {} if type(tool).run_async is FunctionTool.run_async else args
    return by_schema_names(_defaults(tool.func) | kept | converted)


async def _converted(
    function: Callable[..., Any], args: dict[str, Any], context: Context
) -> dict[str, Any]:
    """ADK shows a confirmation check what it would pass to the function, and runs nothing."""
    converted: dict[str, Any] = {}

    async def note(**given: Any) -> bool:
        converted.update(given)
        return False

    check: Any = note
    stand_in = FunctionTool(function, require_confirmation=check)
    await stand_in.check_require_confirmation(args, context)
    return {name: value for name, value in converted.items() if value is not context}


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A built-in function may have no signature.
        return {}
    return {one.name: one.default for one in parameters if one.default is not one.empty}
