"""`otherwise: confirm` through the SDK's approvals."""

import inspect
import secrets
from typing import Any

from agents import FunctionTool, RunContextWrapper, get_current_trace
from agents.tool_context import ToolContext
from pydantic import BaseModel

from forestall import Gates
from forestall._conversation import read_messages
from forestall._dialogue import Dialogue
from forestall._models import validated
from forestall.openai_agents._arguments import exact


async def needs_approval(
    gates: Gates,
    tool: FunctionTool,
    model: type[BaseModel] | None,
    context: RunContextWrapper[Any],
    given: dict[str, Any],
    call_id: str,
) -> bool:
    """The SDK asks this before it calls the tool, and shows it nothing of the run's `group_id`."""
    args = exact(validated(model, given))
    if callable(tool.needs_approval):
        # As in the SDK: the tool's own check cannot vouch for arguments that it does not see.
        if args != exact(given):
            return True
        is_needed = tool.needs_approval(context, given, call_id)
        if await is_needed if inspect.isawaitable(is_needed) else is_needed:
            return True
    session = gates._current(getattr(get_current_trace(), "group_id", None))
    if session._confirm or not gates._engine.may_ask_user(tool.name):
        return False
    if session.id is None and gates._engine.reads_history(tool.name):
        return True  # Without the history, it cannot be known that no rule would ask.
    probe = Dialogue(
        lambda: read_messages(context.turn_input), ask=bool, key=call_id, only_to_prompt=True
    )
    with session._attempt(tool.name, args, None, probe) as attempt:
        return (await attempt.adecide()).verdict == "hold"


def dialogue(context: ToolContext[Any]) -> Dialogue:
    """The SDK's approval is of these exact arguments, so it answers what a rule asks of them."""
    # After `always_approve`, it also calls approved what the user has never seen.
    is_blanket = context.is_tool_approved(context.tool_name, secrets.token_hex())
    if context.is_tool_approved(context.tool_name, context.tool_call_id) and not is_blanket:
        return Dialogue.answered(context.tool_call_id, True)
    return Dialogue()
