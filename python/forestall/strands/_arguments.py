"""A Strands tool's schema, and its arguments as it will get them."""

import inspect
from typing import Any, get_origin, get_type_hints
from weakref import WeakKeyDictionary

from pydantic import BaseModel
from strands import ToolContext
from strands.tools.decorator import DecoratedFunctionTool, FunctionToolMetadata
from strands.types.tools import AgentTool

from forestall._models import validated

_INJECTED = ("self", "cls", "agent")

_models: WeakKeyDictionary[AgentTool, type[BaseModel]] = WeakKeyDictionary()


def schema(tool: AgentTool) -> Any:
    declared = tool.tool_spec["inputSchema"]
    return declared.get("json", declared)


def read_arguments(tool: AgentTool | None, args: Any) -> Any:
    if not isinstance(tool, DecoratedFunctionTool):
        return args
    if tool not in _models:
        # The tool keeps its own model private, so the same one is built again.
        function = vars(tool)["__wrapped__"]
        context = _context_parameter(function, schema(tool).get("properties", {}))
        _models[tool] = FunctionToolMetadata(function, context).input_model
    return validated(_models[tool], args)


def _context_parameter(function: Any, shown: dict[str, Any]) -> str | None:
    """The one of that type, or else one that the model is not asked for and that has no default."""
    for name, hint in get_type_hints(function).items():
        if (get_origin(hint) or hint) is ToolContext:
            return name
    for name, parameter in inspect.signature(function).parameters.items():
        is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_named and parameter.default is parameter.empty and name not in (*shown, *_INJECTED):
            return name
    return None
