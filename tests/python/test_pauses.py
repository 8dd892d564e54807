"""A tool that pauses its run is in the history once, and spends its approval once."""

import asyncio
from contextlib import suppress

import agents
import pydantic_ai
import pytest
from langgraph.errors import GraphDrained, GraphInterrupt, ParentCommand
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ValidationError

import forestall
import runners
from forestall.openai_agents import guard
from ledger import Ledger
from runners import langchain_agent, openai_agent, openai_run, plain_tool, pydantic_agent
from service import Service


@pytest.fixture
def ledger(store):
    return Ledger(store=store)


@pytest.fixture
def approve(ledger, binary, tmp_path):
    """Has a person approve one payment from the account `large`."""

    def approve():
        held = ledger.gates.session("large").decide("pay", {"account": "large"})
        assert held.verdict == "hold"
        (policy := tmp_path / "gates.yaml").write_text(ledger.policy)
        with Service(binary, policy) as service:
            answer = {"decision": held.id, "approve": True}
            reply = service.request("POST", "/v1/approvals", answer, service.operator_token)
            assert reply.status == 200

    return approve


def assert_ran_once(ledger):
    assert ledger.history("large") == ["ok"]
    assert ledger.has_result("Paid.", "large")
    assert ledger.gates.session("large").decide("pay", {"account": "large"}).verdict == "hold"


@pytest.mark.parametrize("run", [runners.by_guard, runners.by_acall])
@pytest.mark.parametrize(
    ("signal", "history", "lock"),
    [
        (GraphInterrupt(), [], "free"),
        (GraphDrained(), [], "free"),
        (ParentCommand(Command(graph=Command.PARENT)), ["ok"], "free"),
        (pydantic_ai.ApprovalRequired(), [], "free"),
        (pydantic_ai.CallDeferred(), ["pending"], "ran out"),
    ],
)
def test_a_frameworks_signal_is_understood_without_its_adapter(ledger, run, signal, history, lock):
    def work():
        raise signal

    with suppress(type(signal)):
        run(ledger.gates, work)
    assert (ledger.history(), ledger.lock()) == (history, lock)


def test_a_langchain_tool_that_calls_interrupt(ledger, approve):
    def work():
        interrupt("Which card?", response_schema=int)
        return "Paid."

    approve()
    agent = langchain_agent(ledger.gates, plain_tool(work), "large")
    assert "__interrupt__" in agent.invoke({"messages": "Hi"})
    assert (ledger.history("large"), ledger.lock("large")) == ([], "free")
    with pytest.raises(ValidationError):
        agent.invoke(Command(resume="no number"))
    agent.invoke(Command(resume=1))
    assert_ran_once(ledger)


def test_a_pydantic_ai_tool_that_asks_for_approval(ledger, approve):
    def pay(context: pydantic_ai.RunContext, account: str):
        if not context.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return "Paid."

    approve()
    agent = pydantic_agent(ledger.gates, pay, "large")
    paused = asyncio.run(agent.run("Hi", conversation_id="large"))
    assert (ledger.history("large"), ledger.lock("large")) == ([], "free")
    answers = paused.output.build_results(approve_all=True)
    asyncio.run(agent.run(message_history=paused.all_messages(), deferred_tool_results=answers))
    assert_ran_once(ledger)


def test_a_deferred_pydantic_ai_call_is_pending_and_has_spent_its_approval(ledger, approve):
    def work():
        raise pydantic_ai.CallDeferred

    approve()
    runners.by_pydantic_ai(ledger.gates, work, "large")
    assert (ledger.history("large"), ledger.lock("large")) == (["pending"], "ran out")
    assert ledger.gates.session("large").decide("pay", {"account": "large"}).verdict == "hold"


class Payment(BaseModel):
    account: str


def with_agent_as_tool(gates, paid, output="Paid.", timeout=None):
    """An agent whose tool `pay` is another agent, which pauses for approval."""

    async def report(_):
        return output

    wire = agents.function_tool(lambda: paid.append(1), name_override="wire", needs_approval=True)
    clerk = openai_agent([wire], "wire", {})
    tool = clerk.as_tool("pay", "Pays.", parameters=Payment, custom_output_extractor=report)
    tool.timeout_seconds = timeout
    return openai_agent(guard(gates, [tool]), "pay", {"account": "large"})


def resume(agent, paused, is_saved, is_answered=True):
    state = paused.to_state()
    if is_saved:
        state = asyncio.run(agents.RunState.from_string(agent, state.to_string()))
    if is_answered:
        state.approve(*state.get_interruptions())
    return openai_run(agent, state, "large")


@pytest.mark.parametrize("is_saved", [False, True])
def test_an_openai_agent_as_a_tool_that_pauses(ledger, approve, is_saved):
    approve()
    agent = with_agent_as_tool(ledger.gates, paid := [])
    paused = openai_run(agent, account="large")
    assert (ledger.history("large"), ledger.lock("large")) == ([], "free")
    paused = resume(agent, paused, is_saved, is_answered=False)
    assert (resume(agent, paused, is_saved).final_output, paid) == ("Done.", [1])
    assert_ran_once(ledger)


@pytest.mark.parametrize("is_saved", [False, True])
def test_an_openai_agent_as_a_tool_that_is_blocked_on_resuming(is_saved):
    gates = forestall.load(text="version: 1")
    rulings = iter([None, "The account is frozen."])
    gates.gate("pay", name="not_frozen")(lambda *_: next(rulings))
    agent = with_agent_as_tool(gates, paid := [])
    paused = openai_run(agent, account="large")
    with pytest.raises(agents.UserError, match="The account is frozen"):
        resume(agent, paused, is_saved)
    assert paid == []


def test_an_openai_agent_as_a_tool_that_is_blocked_at_once(ledger):
    agent = with_agent_as_tool(ledger.gates, [])
    assert openai_run(agent, account="large").final_output == "Done."
    assert "a person is pending" in agent.model.last_call.input[-1]["output"]


def test_an_openai_agent_as_a_tool_that_ends_with_no_output_has_run(ledger, approve):
    approve()
    agent = with_agent_as_tool(ledger.gates, [], output=None)
    resume(agent, openai_run(agent, account="large"), is_saved=False)
    assert (ledger.history("large"), ledger.lock("large")) == (["ok"], "free")


def test_an_openai_agent_as_a_tool_that_pauses_under_a_timeout_may_have_run(ledger, approve):
    approve()
    openai_run(with_agent_as_tool(ledger.gates, [], timeout=60), account="large")
    assert (ledger.history("large"), ledger.lock("large")) == (["pending"], "ran out")
