"""Gates for the tools of a Strands agent."""

from functools import partial
from threading import Lock

from forestall import Gates
from forestall._extras import needs_extra
from forestall._turn_end import TurnEnd, is_gated

with needs_extra("strands"):
    from strands import Agent, Plugin
    from strands.hooks import AfterInvocationEvent, BeforeInvocationEvent, BeforeToolCallEvent
    from strands.middleware import ExecuteToolStage

    from forestall.strands._messages import conversation, mark_given, text
    from forestall.strands._middleware import gate_tool
    from forestall.strands._session import session_id

__all__ = ["GatePlugin"]


class GatePlugin(Plugin):
    """Gates an agent's tools: `Agent(tools=tools, plugins=[GatePlugin(gates)])`.

    Calls belong to the session entered, or else to that of the agent's `session_id`.
    """

    name = "forestall"

    def __init__(self, gates: Gates) -> None:
        super().__init__()
        self._gates = gates

    def init_agent(self, agent: Agent) -> None:
        # The middleware that is added last sees each call as the tool will. So this is added on
        # the agent's first use, after any that the program adds once it has built the agent.
        middleware = _Middleware(self._gates)
        agent.add_hook(middleware.add_once, BeforeInvocationEvent)
        agent.add_hook(middleware.add_once, BeforeToolCallEvent)
        if self._gates._reads_conversation:
            mark_given(agent.messages)
        if self._gates._reads_conversation or self._gates._has_finish_gates:
            agent.add_hook(lambda event: mark_given(event.messages or []), BeforeInvocationEvent)
        if self._gates._has_finish_gates:
            agent.add_hook(self._finish, AfterInvocationEvent)

    async def _finish(self, event: AfterInvocationEvent) -> None:
        result = event.result
        if result is None or event.resume is not None or not is_gated(self._gates):
            return
        if result.stop_reason in ("end_turn", "stop_sequence") or result.structured_output:
            output = result.structured_output or text(result.message)
            messages = conversation(event.agent.messages)
            end = TurnEnd(self._gates, session_id(event.agent), messages, output)
            event.resume = await end.adecide()


class _Middleware:
    def __init__(self, gates: Gates) -> None:
        self._gates = gates
        self._is_added = False
        self._adding = Lock()

    def add_once(self, event: BeforeInvocationEvent | BeforeToolCallEvent) -> None:
        with self._adding:
            if not self._is_added:
                event.agent.add_middleware(ExecuteToolStage, partial(gate_tool, self._gates))
                self._is_added = True
