"""Gates for the tools of a Pydantic AI agent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, get_args

from forestall import Decision, Gates
from forestall._conversation import Messages, inside_tool, read_messages
from forestall._dialogue import Dialogue, Question
from forestall._execution import Execution
from forestall._extras import needs_extra
from forestall._outcome import Result
from forestall._tool_call import ToolCall
from forestall._turn_end import TurnEnd, is_gated
from forestall._values import plain

with needs_extra("pydantic-ai"):
    from pydantic_ai import DeferredToolRequests, ModelRequestNode, RunContext, ToolReturn
    from pydantic_ai.capabilities import (
        AbstractCapability,
        CapabilityOrdering,
        HandleDeferredToolCalls,
    )
    from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        TextPart,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
    from pydantic_graph import End

    from forestall._models import by_schema_names

__all__ = ["GateCapability"]


@dataclass
class GateCapability(AbstractCapability[Any]):
    """Gates an agent's tools: `Agent(model, capabilities=[GateCapability(gates)])`.

    Calls belong to the session entered, or else to that of the run's `conversation_id`.
    """

    gates: Gates

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        # A toolset runs inside every hook, so none can change a call or hide its failure.
        return _GatedToolset(toolset, self.gates)

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: Any, output: Any, handler: Any
    ) -> Any:
        """An output function may hand over to another agent."""
        with inside_tool(partial(_conversation, ctx)):
            return await handler(output)

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if not (isinstance(result, End) and is_gated(self.gates)):
            return result
        if isinstance(output := result.data.output, DeferredToolRequests):
            return result  # The run only pauses.
        end = TurnEnd(self.gates, ctx.conversation_id, _conversation(ctx), output)
        message = await end.adecide()
        return ModelRequestNode(ModelRequest([UserPromptPart(message)])) if message else result


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    gates: Gates

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call = ToolCall(
            gates=self.gates,
            session=ctx.conversation_id,
            name=name,
            args=_as_declared(tool_args, tool),
            for_rules=_as_declared(by_schema_names(tool_args), tool),
            schema=lambda: tool.tool_def.parameters_json_schema,
            conversation=partial(_conversation, ctx),
            dialogue=_dialogue(ctx),
            read=_outcome,
        )
        call_tool = partial(super().call_tool, name, tool_args, ctx)
        return await call.arun(
            lambda execution: partial(call_tool, _watched(tool, execution)), _refuse
        )


def _refuse(decision: Decision) -> NoReturn:
    raise ToolFailed(str(decision))  # `ModelRetry` would spend the retry budget.


def _dialogue(ctx: RunContext[Any]) -> Dialogue:
    dialogue = Dialogue(key=ctx.tool_call_id or "")
    if ctx.tool_call_approved or _takes_approvals(ctx):
        dialogue.ask = _require_approval
        dialogue.answer = ctx.tool_call_approved or None
    return dialogue


def _require_approval(question: Question) -> NoReturn:
    raise ApprovalRequired(metadata={"message": question.message})


def _takes_approvals(ctx: RunContext[Any]) -> bool:
    """Any other agent would fail its whole run on a request for one."""
    if any(isinstance(it, HandleDeferredToolCalls) for it in ctx.capabilities.values()):
        return True
    outputs: Any = ctx.agent.output_type if ctx.agent else None
    return DeferredToolRequests in (outputs if isinstance(outputs, Sequence) else get_args(outputs))


def _conversation(ctx: RunContext[Any]) -> Messages:
    said: list[dict[str, Any]] = []
    for message in ctx.messages:
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                if _follows_tools(message) and part.content != ctx.prompt:
                    continue  # A tool's `content` goes to the model as if the user had written it.
                said.append({"role": "user", "content": part.content, "at": part.timestamp})
            elif isinstance(part, TextPart):
                said.append({"role": "assistant", "content": part.content, "at": message.timestamp})
    return read_messages(said)


def _follows_tools(message: ModelMessage) -> bool:
    """The user's next prompt may be joined to the request that takes a run's output."""
    returns = [part.content for part in message.parts if isinstance(part, ToolReturnPart)]
    return bool(returns) and "Final result processed." not in returns


def _outcome(reply: object) -> Result:
    return Result(reply.return_value if isinstance(reply, ToolReturn) else reply)


def _watched(tool: Any, execution: Execution) -> Any:
    """A copy of the tool with its function watched, since a timeout leaves a thread running."""
    if source := getattr(tool, "source_tool", None):
        return replace(tool, source_tool=_watched(source, execution))
    schema = _function_schema(tool)
    if not hasattr(schema, "function") or schema.is_async:
        return tool
    function = execution.watch(schema.function, _outcome)
    return replace(tool, call_func=replace(schema, function=function).call)


def _function_schema(tool: ToolsetTool[Any]) -> Any:
    """None for a tool that is not a function, such as an MCP server's."""
    return getattr(getattr(tool, "call_func", None), "__self__", None)


def _as_declared(args: dict[str, Any], tool: ToolsetTool[Any]) -> dict[str, Any]:
    """The arguments under the names in the tool's schema, in place of those in its function."""
    while source := getattr(tool, "source_tool", None):
        tool = source
    function = _function_schema(tool)
    # A tool whose only parameter is an object shows the model its fields.
    if sole := getattr(function, "single_arg_name", None):
        fields = args[sole] if isinstance(args[sole], dict) else plain(args[sole])
        return fields if isinstance(fields, dict) else args
    aliases = {name: alias for alias, name in getattr(function, "parameter_names", {}).items()}
    return {aliases.get(name, name): value for name, value in args.items()}
