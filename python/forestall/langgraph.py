"""A LangGraph router that gates each node's status."""

import copy
import uuid
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from forestall import Route, StatusGate
from forestall._extras import needs_extra
from forestall._values import plain

with needs_extra("langgraph"):
    from langchain_core.messages import HumanMessage
    from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
    from langgraph.graph import StateGraph
    from langgraph.types import Command

__all__ = ["RoutingError", "route_by_status"]

# The cap is counted in the store. This ends the retries where that cannot be used.
_MAX_ATTEMPTS = 25

_Writes: TypeAlias = Command[str] | list[Any]


class RoutingError(Exception):
    """The graph would have stopped without finishing. `route` has the decision."""

    def __init__(self, message: str, route: Route) -> None:
        super().__init__(message, route)
        self.route = route

    def __str__(self) -> str:
        return str(self.args[0])


def route_by_status(
    graph: StateGraph[Any, Any, Any, Any], gate: StatusGate, agents: Iterable[str]
) -> None:
    """Has the registry choose who runs after these nodes, by the status that each returns.

    A node whose status is rejected runs again, with the message in its state's `feedback` and at
    the end of its `messages`. Call this after adding the nodes and before compiling.
    """
    for agent in [agents] if isinstance(agents, str) else agents:
        if agent not in graph.nodes:
            raise ValueError(f"the graph has no node `{agent}`")
        if gate.vocabulary(agent) is None:
            raise ValueError(f"the registry has no agent `{agent}`")
        node: Any = graph.nodes[agent]
        routed = _RoutedNode(gate, agent, node.runnable, graph.nodes)
        runnable = RunnableLambda(routed.run, routed.arun, name=agent)
        graph.nodes[agent] = replace(node, runnable=runnable)


@dataclass(frozen=True)
class _RoutedNode:
    gate: StatusGate
    agent: str
    node: Runnable[Any, Any]
    nodes: Container[str]

    def run(self, state: Any, config: RunnableConfig) -> _Writes:
        run = _run_id(config)
        for id in _attempt_ids(config):
            output = self.node.invoke(state, config)
            route = self.gate.dispatch(self.agent, _update_of(output), run=run, id=id)
            if route.kind != "retry":
                break
            state = _with_feedback(state, route)
        return self._follow(route, output)

    async def arun(self, state: Any, config: RunnableConfig) -> _Writes:
        run = _run_id(config)
        for id in _attempt_ids(config):
            output = await self.node.ainvoke(state, config)
            route = await self.gate.adispatch(self.agent, _update_of(output), run=run, id=id)
            if route.kind != "retry":
                break
            state = _with_feedback(state, route)
        return self._follow(route, output)

    def _follow(self, route: Route, output: Any) -> _Writes:
        if fault := self._fault(route):
            raise RoutingError(fault, route)
        if route.kind == "failed":
            return Command(update={"status": route.decision.event}, goto=route.agents)
        if parts := _with_commands(output):
            return [*parts, Command(goto=route.agents)]
        return Command(update=output, goto=route.agents)

    def _fault(self, route: Route) -> str | None:
        agent, decision = self.agent, route.decision
        match route.kind:
            case "no_status":
                return f"`{agent}` returned no status"
            case "unrouted":
                return f"nothing carries on from the status `{decision.status}` of `{agent}`"
            case "retry":
                return f"`{agent}` returned a rejected status {_MAX_ATTEMPTS} times"
            case "failed" if not route.agents:
                return f"`{agent}` reached the cap, and nothing subscribes to `{decision.event}`"
        # LangGraph skips a destination that it does not know.
        for subscriber in route.agents:
            if subscriber not in self.nodes:
                return f"`{subscriber}` runs after `{agent}`, but the graph has no such node"
        return None


def _run_id(config: RunnableConfig) -> str:
    return str(config.get("configurable", {}).get("thread_id") or uuid.uuid4().hex)


def _attempt_ids(config: RunnableConfig) -> list[str]:
    """They are the same when the node starts again, as it does after each `interrupt()`."""
    task = config.get("configurable", {}).get("checkpoint_ns") or uuid.uuid4().hex
    return [f"{task} {attempt}" for attempt in range(_MAX_ATTEMPTS)]


def _with_commands(output: Any) -> list[Any]:
    """A node may give a command, or a list of commands and updates. Empty for a bare update."""
    parts = list(output) if isinstance(output, list | tuple) else [output]
    return parts if any(isinstance(part, Command) for part in parts) else []


def _update_of(output: Any) -> object:
    """What the node writes to the graph's state, which is where its status is."""
    if not (parts := _with_commands(output)):
        return output
    fields: dict[str, Any] = {}
    for part in parts:
        if isinstance(part, Command) and part.graph == Command.PARENT:
            return None  # It leaves this graph at once, so no subscriber would run.
        fields |= _fields(part.update if isinstance(part, Command) else part)
    return fields


def _fields(update: Any) -> dict[str, Any]:
    """An update is a dict, a list of pairs or an object of the state's class."""
    fields = update if type(update) in (dict, list, tuple) else plain(update)
    if isinstance(fields, list | tuple):
        return dict(pair for pair in fields if isinstance(pair, tuple) and len(pair) == 2)
    return fields if isinstance(fields, dict) else {}


def _with_feedback(state: Any, route: Route) -> Any:
    """A copy for the next attempt alone, so that nothing rejected reaches the graph's state."""
    state = copy.copy(state)
    fields = state if isinstance(state, dict) else vars(state)
    fields["feedback"] = route.decision.message
    if isinstance(fields.get("messages"), list):
        fields["messages"] = [*fields["messages"], HumanMessage(fields["feedback"])]
    return state
