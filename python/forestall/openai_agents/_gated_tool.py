"""A copy of a function tool whose `on_invoke_tool` goes through the gates."""

import copy
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NoReturn

from agents import (
    FunctionTool,
    ToolGuardrailFunctionOutput,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool_context import ToolContext
from pydantic import BaseModel

from forestall import Decision, Gates, Rejected
from forestall._conversation import read_messages
from forestall._execution import Execution
from forestall._outcome import NoResult, Result
from forestall._tool_call import ToolCall
from forestall.openai_agents._approvals import dialogue, needs_approval
from forestall.openai_agents._arguments import parameters, read_arguments
from forestall.openai_agents._failures import RaisingTool, is_output_error
from forestall.openai_agents._nested_runs import NestedRuns, is_agent


def gated_copy(gates: Gates, tool: FunctionTool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"only function tools can be gated, not `{type(tool).__name__}`")
    gated = copy.copy(tool)
    invoker = _Invoker(gates, tool, NestedRuns(gated) if is_agent(tool) else None)
    gated.on_invoke_tool = invoker
    may_ask = callable(tool.needs_approval) or gates._engine.may_ask_user(tool.name)
    if may_ask and tool.needs_approval is not True:
        gated.needs_approval = partial(needs_approval, gates, tool, invoker.model)
    if tool.output_json_schema is not None:
        exemption = ToolOutputGuardrail[Any](_exempt_refusal, "forestall")
        gated.tool_output_guardrails = [exemption, *(gated.tool_output_guardrails or ())]
    return gated


class _Refusal(str):
    """A gate's message in place of a result."""


def _exempt_refusal(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    """What a guardrail puts in place of a result need not fit the tool's output schema."""
    if isinstance(data.output, _Refusal):
        return ToolGuardrailFunctionOutput.reject_content(str(data.output))
    return ToolGuardrailFunctionOutput.allow()


class _Invoker:
    model: type[BaseModel] | None
    _raising: RaisingTool
    _invoke: Callable[[ToolContext[Any], str], Awaitable[Any]]

    def __init__(self, gates: Gates, tool: FunctionTool, nested: NestedRuns | None) -> None:
        self._gates = gates
        self._tool = tool
        self._nested = nested
        inner = tool.on_invoke_tool
        if isinstance(inner, _Invoker):
            # Behind a second policy too, an error or a rejection must not pass for a result.
            self.model = inner.model
            self._raising = inner._raising
            self._invoke = inner._call
        else:
            self.model = parameters(tool)
            self._raising = RaisingTool(tool)
            self._invoke = self._raising.invoke

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        try:
            return await self._call(context, arguments)
        except Rejected as rejected:
            # Given any reply, the SDK would pause again, and nobody would hear why.
            if self._nested and self._nested.is_resuming(context):
                raise
            return _Refusal(rejected) if self._tool.output_json_schema else str(rejected)
        except Exception as error:
            if (text := await self._raising.as_text(context, error)) is None:
                raise
            return text

    async def _call(self, context: ToolContext[Any], arguments: str) -> Any:
        call = ToolCall(
            gates=self._gates,
            session=context.run_config.group_id if context.run_config else None,
            name=self._tool.name,
            args=read_arguments(self._tool.name, self.model, arguments),
            schema=lambda: self._tool.params_json_schema,
            conversation=lambda: read_messages(context.turn_input),
            dialogue=dialogue(context),
            read=Result,
        )
        return await call.arun(
            lambda execution: partial(self._start, context, arguments, execution), _reject
        )

    async def _start(self, context: ToolContext[Any], arguments: str, execution: Execution) -> Any:
        try:
            reply = await self._invoke(context, arguments)
        except Exception as error:
            if is_output_error(self._tool, error):
                execution.take_over().end(NoResult.MAY_HAVE_RUN)
            raise
        if reply is None and self._nested:
            self._nested.end_without_output(context, execution)
        return reply


def _reject(decision: Decision) -> NoReturn:
    raise Rejected(decision)
