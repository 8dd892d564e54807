"""Gates for the tools of Google ADK agents."""

import inspect
from asyncio import CancelledError
from functools import partial
from typing import Any

from forestall import Decision, Gates
from forestall._dialogue import Dialogue, Question
from forestall._execution import Execution
from forestall._extras import needs_extra
from forestall._outcome import NoResult, Outcome, Result
from forestall._tool_call import ToolCall, outer_session
from forestall._turn_end import TurnEnd, is_gated
from forestall._unanswered import class_names

with needs_extra("adk"):
    from google.adk.agents import Context
    from google.adk.models.llm_response import LlmResponse
    from google.adk.plugins import BasePlugin
    from google.adk.tools.base_tool import BaseTool

    from forestall.adk._arguments import read_arguments, schema
    from forestall.adk._events import OUTPUT_TOOL, SEND_BACK_TOOL, conversation, reply, send_back
    from forestall.adk._interception import Run, intercept

__all__ = ["GatePlugin"]


class GatePlugin(BasePlugin):
    """Gates the tools of every agent in an app: `App(..., plugins=[GatePlugin(gates)])`.

    Calls belong to the session entered, or else to ADK's, as `app_name/user_id/id`.
    """

    def __init__(self, gates: Gates) -> None:
        super().__init__("forestall")
        self._gates = gates

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> dict[str, Any] | None:
        if tool.name == SEND_BACK_TOOL:
            return {"error": tool_args.get("message")}
        if tool.name == OUTPUT_TOOL:
            message = is_gated(self._gates) and await self._objection(tool_context, tool_args)
            return {"error": message} if message else None
        intercept(tool, tool_context, self._call)
        return None

    async def after_model_callback(
        self, *, callback_context: Context, llm_response: LlmResponse
    ) -> None:
        # A live model keeps its own history, and would not know the call that sends it back.
        is_live = callback_context.get_invocation_context().live_request_queue is not None
        if is_live or not is_gated(self._gates) or (text := reply(llm_response)) is None:
            return
        if message := await self._objection(callback_context, text):
            # In place, since ADK skips the remaining callbacks if one returns a response.
            send_back(llm_response, message)

    async def _objection(self, context: Context, output: object) -> str | None:
        messages = conversation(context)
        if isinstance(output, str):
            messages.append({"role": "assistant", "text": output})
        return await TurnEnd(self._gates, _session(context), messages, output).adecide()

    async def _call(self, tool: BaseTool, run: Run, args: dict[str, Any], context: Context) -> Any:
        call = ToolCall(
            gates=self._gates,
            session=outer_session.get() or _session(context),
            name=tool.name,
            args=await read_arguments(tool, args, context),
            schema=partial(schema, tool),
            conversation=partial(conversation, context),
            dialogue=_dialogue(context),
            read=partial(_outcome, tool, context),
        )
        try:
            return await call.arun(
                lambda execution: partial(_start, run, args, context, execution), _refusal
            )
        except _QuestionError as asked:
            context.request_confirmation(hint=str(asked))
            context.actions.skip_summarization = True
            return {"error": "This call waits for the user to confirm it."}


class _QuestionError(Exception):
    """Leaves the decision, so that the run can pause. As text, it is the rule's message."""


def _session(context: Context) -> str:
    """The id alone is not enough: two users may have the same one."""
    session = context.session
    return f"{session.app_name}/{session.user_id}/{session.id}"


def _dialogue(context: Context) -> Dialogue:
    key = context.function_call_id or ""
    if confirmation := context.tool_confirmation:
        return Dialogue.answered(key, confirmation.confirmed)
    # An `AgentTool` has a session of its own, which is discarded and so cannot resume.
    can_resume = outer_session.get() in (None, _session(context))
    return Dialogue(ask=_ask, key=key) if can_resume else Dialogue()


def _ask(question: Question) -> None:
    raise _QuestionError(question.message)


def _refusal(decision: Decision) -> dict[str, str]:
    return {"error": str(decision)}


async def _start(run: Run, args: dict[str, Any], context: Context, execution: Execution) -> Any:
    try:
        return await run(args=args, tool_context=context)
    except (Exception, CancelledError):
        raise
    except BaseException:
        if context.interrupt_ids:  # A node that the tool runs has paused.
            execution.take_over().end(NoResult.NOT_RUN)
        raise


def _outcome(tool: BaseTool, context: Context, reply: object) -> Outcome:
    actions = context.actions
    if actions.requested_tool_confirmations or actions.requested_auth_configs:
        return NoResult.NOT_RUN  # ADK calls the tool again when the user has answered.
    is_mcp = "google.McpTool" in class_names(tool)
    match reply:
        case {"isError": True} if is_mcp:
            return Result(reply, ok=False)
        case {"error": _} if is_mcp:
            return NoResult.MAY_HAVE_RUN  # ADK keeps only the text of what came for an answer.
        case {"error": error} if error:
            return Result(error, ok=False)
    if tool.is_long_running or inspect.isasyncgen(reply):
        return NoResult.MAY_HAVE_RUN  # The work goes on.
    return Result(reply)
