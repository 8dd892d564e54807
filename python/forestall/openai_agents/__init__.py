"""Gates for the function tools of the OpenAI Agents SDK."""

from collections.abc import Iterable
from typing import Any

from forestall import Gates
from forestall._conversation import read_messages
from forestall._extras import needs_extra
from forestall._turn_end import TurnEnd, is_gated

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, Runner, RunResult, Tool

    from forestall.openai_agents._gated_tool import gated_copy

__all__ = ["guard", "run"]


def guard(gates: Gates, tools: Iterable[FunctionTool]) -> list[Tool]:
    """Gated copies of the tools: `Agent(tools=guard(gates, [refund]))`.

    Calls belong to the session entered, or else to that of the run's `group_id`.
    """
    return [gated_copy(gates, tool) for tool in tools]


async def run(gates: Gates, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
    """`Runner.run`, with the finish gates. The SDK has no hook that can send an agent back."""
    config = options.get("run_config")
    group = config.get("group_id") if isinstance(config, dict) else config and config.group_id
    while True:
        result = await Runner.run(agent, input, **options)
        if result.interruptions or not is_gated(gates):
            return result
        so_far = result.to_input_list()
        session = options.get("session")
        messages = read_messages(await session.get_items() if session else so_far)
        if not (message := await TurnEnd(gates, group, messages, result.final_output).adecide()):
            return result
        # Where the SDK or the provider keeps the earlier items, it gets only the new one.
        is_chained = options.get("previous_response_id") or options.get("auto_previous_response_id")
        if is_chained:
            options["previous_response_id"] = result.last_response_id
        is_kept = session or is_chained or options.get("conversation_id")
        agent = result.last_agent
        input = [*([] if is_kept else so_far), {"role": "user", "content": message}]
        options["context"] = result.context_wrapper.context
        if limit := options.get("max_turns"):
            options["max_turns"] = limit - len(result.raw_responses)
