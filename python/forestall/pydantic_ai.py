"""Gates for the tools of a Pydantic AI agent."""

from dataclasses import dataclass
from typing import Any

from forestall import Gates
from forestall._values import plain

try:
    from pydantic_ai import RunContext, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
except ImportError as error:
    raise ImportError("this adapter needs an extra: install `forestall[pydantic-ai]`") from error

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


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    gates: Gates

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        session = self.gates._current(ctx.conversation_id)
        decision = await session.adecide(name, _as_declared(tool_args, tool))
        if not decision.allowed:
            raise ToolFailed(str(decision))  # `ModelRetry` would spend the retry budget.
        try:
            reply = await super().call_tool(name, tool_args, ctx, tool)
        except (ApprovalRequired, CallDeferred) as pause:
            session.abandon(decision, may_have_run=isinstance(pause, CallDeferred))
            raise
        except Exception as error:
            await session.arecord(decision, str(error), ok=False)
            raise
        except BaseException:
            session.abandon(decision)
            raise
        result = reply.return_value if isinstance(reply, ToolReturn) else reply
        await session.arecord(decision, result)
        return reply


def _as_declared(args: dict[str, Any], tool: ToolsetTool[Any]) -> dict[str, Any]:
    """A tool whose only parameter is an object shows the model, and so the rules, its fields."""
    declared = tool.tool_def.parameters_json_schema.get("properties")
    if declared and len(args) == 1 and not args.keys() & declared.keys():
        fields = plain(*args.values())
        if isinstance(fields, dict):
            return fields
    return args
