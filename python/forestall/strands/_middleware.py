"""One call of a Strands tool, through the gates."""

import asyncio
import itertools
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any, TypeAlias

from strands.middleware import ExecuteToolContext, MiddlewareNext, ToolResultEvent, TypedEvent
from strands.tools.mcp import MCPAgentTool

from forestall import Decision, Gates
from forestall._dialogue import Dialogue, Question
from forestall._outcome import NoResult, Outcome, Result, of_error
from forestall._tool_call import ToolCall, outer_session
from forestall.strands._arguments import read_arguments, schema
from forestall.strands._messages import conversation
from forestall.strands._session import session_id

_Next: TypeAlias = MiddlewareNext[ExecuteToolContext, TypedEvent]
_UNANSWERED = object()


async def gate_tool(
    gates: Gates, context: ExecuteToolContext, next_stage: _Next
) -> AsyncGenerator[TypedEvent, None]:
    # In a task, so that the call ends and frees its locks even if nobody reads these events.
    progress: asyncio.Queue[TypedEvent | None] = asyncio.Queue()
    task = asyncio.create_task(_call(gates, context, next_stage, progress))
    task.add_done_callback(lambda _: progress.put_nowait(None))
    try:
        while (event := await progress.get()) is not None:
            yield event
        for event in task.result():
            yield event
    finally:
        if task.cancel():
            await asyncio.wait([task])


async def _call(
    gates: Gates,
    context: ExecuteToolContext,
    next_stage: _Next,
    progress: asyncio.Queue[TypedEvent | None],
) -> list[TypedEvent]:
    """Gives the events that end the call: its result, or an interrupt."""

    async def run_tool() -> list[TypedEvent]:
        ending = []
        async with aclosing(next_stage(context)) as events:
            async for event in events:
                if "tool_stream_event" in event:
                    progress.put_nowait(event)
                else:
                    ending.append(event)
        return ending

    tool = context.tool
    if tool and tool.tool_type == "structured_output":
        return await run_tool()  # It is the agent's reply, which the finish gates get.
    call = ToolCall(
        gates=gates,
        session=outer_session.get() or session_id(context.agent),
        name=tool.tool_name if tool else context.tool_use["name"],
        args=read_arguments(tool, context.tool_use.get("input", {})),
        schema=partial(schema, tool) if tool else None,
        conversation=lambda: conversation(context.agent.messages),
        dialogue=_dialogue(context),
        read=partial(_outcome, context),
    )
    return await call.arun(lambda _: run_tool, partial(_refusal, context))


def _dialogue(context: ExecuteToolContext) -> Dialogue:
    # A program's own `agent.tool.name()` runs outside the loop, and cannot be interrupted.
    if "event_loop_cycle_id" not in context.invocation_state:
        return Dialogue()
    # Strands answers an interrupt of the same name by itself, so each question needs a new name.
    # Otherwise a retry of the call would run on the yes that has been used.
    answer = None
    for number in itertools.count(1):
        name = f"forestall-{number}"
        response = context.interrupt(name, response=_UNANSWERED).response
        if response is _UNANSWERED:
            break
        answer = response is True or str(response).strip().lower() in ("y", "yes")
    ask = partial(_interrupt, context, name)
    return Dialogue(ask=ask, key=context.tool_use["toolUseId"], answer=answer)


def _interrupt(context: ExecuteToolContext, name: str, question: Question) -> None:
    # The model's own arguments, since the reason is saved as JSON.
    args = context.tool_use.get("input", {})
    reason = {"message": question.message, "tool": question.tool, "args": args}
    context.interrupt(name, reason=reason)


def _refusal(context: ExecuteToolContext, decision: Decision) -> list[TypedEvent]:
    id = context.tool_use["toolUseId"]
    text = str(decision)
    return [ToolResultEvent({"toolUseId": id, "status": "error", "content": [{"text": text}]})]


def _outcome(context: ExecuteToolContext, ending: list[TypedEvent]) -> Outcome:
    results = [event for event in ending if isinstance(event, ToolResultEvent)]
    if not results:
        return NoResult.NOT_RUN  # The tool has paused, and starts again when the run resumes.
    result: Any = results[-1].tool_result
    if result.get("status") != "error":
        return Result(_value(result))
    # Of what came in place of an MCP server's answer, Strands keeps only the text.
    is_unanswered = isinstance(context.tool, MCPAgentTool) and "isError" not in result
    if is_unanswered or context.cancel_signal.is_set():
        return NoResult.MAY_HAVE_RUN
    error = results[-1].exception
    return of_error(error, None) if error else Result(_value(result), ok=False)


def _value(result: dict[str, Any]) -> object:
    """Blocks are put in MCP's shape, so that they read as they do behind the proxy."""
    match result:
        case {"structuredContent": structured}:
            return {"content": [], "structuredContent": structured}
        case {"content": [{"text": value} | {"json": value}]}:
            return value
        case {"content": [*blocks]} if all(isinstance(one, dict) for one in blocks):
            if texts := [{"type": "text", "text": one["text"]} for one in blocks if "text" in one]:
                return {"content": texts}
    return result.get("content")
