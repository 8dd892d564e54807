import asyncio
import importlib
import sys
from typing import TypedDict

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from forestall import StatusGate
from forestall.langgraph import RoutingError, route_by_status

REGISTRY = """
terminal_events: [BUILT]
agents:
  analyst: {publishes: [READY]}
  engineer: {subscribes_to: [READY], publishes: [BUILT]}
"""
ON_CALL = "  on_call: {subscribes_to: [PIPELINE_FAILED]}\n"


class State(TypedDict):
    messages: list
    status: str


class Pipeline:
    def __init__(self, folder, is_async):
        self.folder, self.is_async = folder, is_async
        self.prompts, self.handed = [], []

    def run(self, *answers, registry=REGISTRY, state=State, **settings):
        model = GenericFakeChatModel(messages=iter(answers))

        def analyst(state, runtime):
            fields = dict(state)
            self.prompts.append((fields.get("feedback"), fields["messages"]))
            return {"status": model.invoke(["Analyse.", *fields["messages"]]).content}

        def engineer(state):
            self.handed.append(dict(state))
            return {"status": "BUILT"}

        graph = StateGraph(state).add_node(analyst).add_node(engineer).add_edge(START, "analyst")
        graph.add_node("on_call", lambda state: self.handed.append(dict(state)))
        route_by_status(graph, self.gate(registry, **settings), ["analyst", "engineer"])
        app, start = graph.compile(), {"messages": []}
        return asyncio.run(app.ainvoke(start)) if self.is_async else app.invoke(start)

    def gate(self, registry=REGISTRY, cap=3):
        (self.folder / "registry.yaml").write_text(registry)
        settings = self.folder / "settings.yaml"
        settings.write_text(f"{{registry: registry.yaml, max_rejections: {cap}}}")
        return StatusGate(config=settings, store=":memory:")


@pytest.fixture(params=["sync", "async"])
def pipeline(request, tmp_path):
    return Pipeline(tmp_path, request.param == "async")


class ModelState(BaseModel):
    messages: list
    status: str = ""


@pytest.mark.parametrize("state", [State, ModelState])
def test_the_model_is_told_why_and_only_its_corrected_status_routes(pipeline, state):
    assert pipeline.run("SUCCESS", "READY", state=state) == {"messages": [], "status": "BUILT"}
    first, (feedback, [message]) = pipeline.prompts
    assert first == (None, [])
    assert 'The status "SUCCESS" from analyst never routes' in feedback
    assert message.content == feedback
    assert pipeline.handed == [{"messages": [], "status": "READY"}]


def test_the_cap_hands_the_failure_event_to_its_subscriber(pipeline):
    pipeline.run("A", "B", "C", registry=REGISTRY + ON_CALL)
    assert pipeline.handed == [{"messages": [], "status": "PIPELINE_FAILED"}]


@pytest.mark.parametrize(
    ("answers", "settings", "fault"),
    [
        ([""], {}, "`analyst` returned no status"),
        (["X_SKIPPED"], {}, "nothing carries on from the status `X_SKIPPED` of `analyst`"),
        ("ABC", {}, "`analyst` reached the cap, and nothing subscribes to `PIPELINE_FAILED`"),
        ("A" * 25, {"cap": 99}, "`analyst` returned a rejected status 25 times"),
        (
            ["READY"],
            {"registry": REGISTRY + "  tester: {subscribes_to: [READY]}"},
            "`tester` runs after `analyst`, but the graph has no such node",
        ),
    ],
)
def test_a_dead_end_is_an_error(pipeline, answers, settings, fault):
    with pytest.raises(RoutingError) as raised:
        pipeline.run(*answers, **settings)
    assert str(raised.value) == fault
    assert pipeline.handed == []


def compiled(pipeline, analyst, **settings):
    """Gives the `invoke` of a graph on one thread."""
    graph = StateGraph(State).add_node("analyst", analyst).add_edge(START, "analyst")
    graph.add_node("engineer", lambda _: {"status": "BUILT"})
    graph.add_node("audit", lambda state: pipeline.handed.append(state["status"]))
    route_by_status(graph, pipeline.gate(), ["analyst", "engineer"])
    app = graph.compile(**settings).with_config(configurable={"thread_id": "ann"})
    return (lambda given: asyncio.run(app.ainvoke(given))) if pipeline.is_async else app.invoke


def test_a_rejection_before_an_interrupt_counts_once(pipeline):
    def analyst(state):
        if "feedback" not in state:
            return {"status": "SUCCESS"}
        for question in range(3):
            interrupt(question)
        return {"status": "READY"}

    invoke = compiled(pipeline, analyst, checkpointer=InMemorySaver())
    invoke({"messages": []})
    assert [invoke(Command(resume=True)) for _ in range(3)][-1]["status"] == "BUILT"


def test_the_same_status_on_each_attempt_reaches_the_cap(pipeline):
    with pytest.raises(RoutingError, match="reached the cap"):
        pipeline.run("A", "A", "A")


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver])
def test_each_run_on_a_thread_is_counted(pipeline, checkpointer):
    def analyst(state):
        if "feedback" in state:
            raise ConnectionError
        return {"status": "SUCCESS"}

    invoke = compiled(pipeline, analyst, checkpointer=checkpointer and checkpointer())
    for error in (ConnectionError, ConnectionError, RoutingError):
        with pytest.raises(error):
            invoke({"messages": []})


@pytest.mark.parametrize(
    "wrap",
    [
        lambda update: Command(update=update, goto="audit"),
        lambda update: Command(update=list(update.items()), goto="audit"),
        lambda update: Command(update=ModelState(**update), goto="audit"),
        lambda update: [Command(update=update), Command(goto="audit")],
        lambda update: [update, Command(goto="audit")],
    ],
)
def test_a_command_is_routed_by_the_status_in_its_update(pipeline, wrap):
    def analyst(state):
        status = "READY" if "feedback" in state else "SUCCESS"
        return wrap({"status": status, "messages": [status]})

    assert compiled(pipeline, analyst)({}) == {"messages": ["READY"], "status": "BUILT"}
    assert pipeline.handed == ["READY"]


@pytest.mark.parametrize(
    "command",
    [
        Command(goto="audit"),
        Command(update=["READY"]),
        Command(graph=Command.PARENT, update={"status": "READY"}),
    ],
)
def test_a_command_that_gives_this_graph_no_status_is_an_error(pipeline, command):
    with pytest.raises(RoutingError, match="returned no status"):
        compiled(pipeline, lambda _: command)({})


def test_an_agent_must_be_in_the_graph_and_in_the_registry(pipeline):
    graph = StateGraph(State).add_node("stranger", lambda _: {})
    with pytest.raises(ValueError, match="the graph has no node `analyst`"):
        route_by_status(graph, pipeline.gate(), ["analyst"])
    with pytest.raises(ValueError, match="the registry has no agent `stranger`"):
        route_by_status(graph, pipeline.gate(), ["stranger"])


@pytest.mark.parametrize(
    ("extra", "missing"),
    [
        ("adk", "google.adk.plugins"),
        ("langchain", "langchain.agents.middleware"),
        ("langgraph", "langgraph.graph"),
        ("openai-agents", "agents"),
        ("pydantic-ai", "pydantic_ai"),
        ("strands", "strands"),
    ],
)
def test_each_adapter_names_its_missing_extra(monkeypatch, extra, missing):
    adapter = "forestall." + extra.replace("-", "_")
    monkeypatch.delitem(sys.modules, adapter, raising=False)
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ImportError, match=rf"install `forestall\[{extra}\]`"):
        importlib.import_module(adapter)
