"""A tool's errors, which the SDK turns into text that would pass for a result."""

import copy
import traceback
from itertools import pairwise
from typing import Any
from weakref import WeakSet

from agents import FunctionTool, RunContextWrapper, SpanError, UserError, get_current_span
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext


class RaisingTool:
    """A tool whose errors come through, and are put into its own words afterwards."""

    def __init__(self, tool: FunctionTool) -> None:
        self._tool = tool
        # The calls whose error would end the run, as does any of a tool that was built by hand.
        self._uncaught: WeakSet[RunContextWrapper[Any]] = WeakSet()
        self._raising = set_function_tool_failure_error_function(copy.copy(tool), self._note_caught)

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        self._uncaught.add(context)
        return await self._raising.on_invoke_tool(context, arguments)

    def _note_caught(self, context: RunContextWrapper[Any], _error: Exception) -> None:
        """Gives no text, so the SDK raises the error again."""
        self._uncaught.discard(context)

    async def as_text(self, context: ToolContext[Any], error: Exception) -> str | None:
        """What the tool's `failure_error_function` says, or None if the error ends the run."""
        if context in self._uncaught:
            return None
        text = await maybe_invoke_function_tool_failure_error_function(
            function_tool=self._tool, context=context, error=error
        )
        if text is not None and (span := get_current_span()):
            # Without the error's own text, which may be private.
            data = {"tool_name": self._tool.name}
            span.set_error(SpanError(message="Error running tool (non-fatal)", data=data))
        return text


def is_output_error(tool: FunctionTool, error: Exception) -> bool:
    """Whether the tool ran and its result failed `output_type`. The SDK discards that result."""
    if tool.output_json_schema is None:
        return False
    # What a validator raises is not always turned into the SDK's own error.
    frames = traceback.walk_tb(error.__traceback__)
    calls = pairwise(frame.f_globals.get("__name__") for frame, _ in frames)
    return isinstance(error, UserError) or ("agents.tool", "pydantic.type_adapter") in calls
