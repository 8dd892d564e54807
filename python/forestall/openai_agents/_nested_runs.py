"""The pauses of an agent that runs as a tool.

The SDK tells the tool's wrapper nothing of them. They show in the guardrails, which it skips: those
on output when the agent pauses, and those on input when it resumes.
"""

import asyncio
from functools import partial
from typing import Any
from weakref import WeakSet

from agents import (
    FunctionTool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOriginType,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool import get_function_tool_origin
from agents.tool_context import ToolContext

from forestall._attempt import Attempt
from forestall._execution import Execution
from forestall._outcome import NoResult, Result


def is_agent(tool: FunctionTool) -> bool:
    origin = get_function_tool_origin(tool)
    return origin is not None and origin.type == ToolOriginType.AGENT_AS_TOOL


class NestedRuns:
    def __init__(self, tool: FunctionTool) -> None:
        """Adds its guardrails to the tool, ahead of any that could keep them from running."""
        self._tool = tool
        self._started: WeakSet[ToolContext[Any]] = WeakSet()
        self._undecided: dict[ToolContext[Any], Attempt] = {}
        on_start = ToolInputGuardrail[Any](self._note_start, "forestall")
        on_end = ToolOutputGuardrail[Any](self._note_end, "forestall")
        tool.tool_input_guardrails = [on_start, *(tool.tool_input_guardrails or ())]
        tool.tool_output_guardrails = [on_end, *(tool.tool_output_guardrails or ())]

    def is_resuming(self, context: ToolContext[Any]) -> bool:
        return context not in self._started

    def end_without_output(self, context: ToolContext[Any], execution: Execution) -> None:
        """The agent has paused, unless the output guardrails run before this task is done."""
        task = asyncio.current_task()
        # Under a timeout the tool has a task of its own, which is done before they could run.
        if task is None or self._tool.timeout_seconds is not None:
            execution.take_over().end(NoResult.MAY_HAVE_RUN)
            return
        task.add_done_callback(partial(self._note_task_done, context))
        self._undecided[context] = execution.take_over()

    def _note_start(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        self._started.add(data.context)
        return ToolGuardrailFunctionOutput.allow()

    def _note_end(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        if attempt := self._undecided.pop(data.context, None):
            with attempt:
                attempt.end(Result(None))
        return ToolGuardrailFunctionOutput.allow()

    def _note_task_done(self, context: ToolContext[Any], task: asyncio.Task[Any]) -> None:
        if attempt := self._undecided.pop(context, None):
            is_paused = not task.cancelled() and task.exception() is None
            # The SDK calls the tool again when the run resumes, perhaps in another process.
            attempt.end(NoResult.NOT_RUN if is_paused else NoResult.MAY_HAVE_RUN)
