import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, Tool, ToolReturn
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from forestall.pydantic_ai import GateCapability
from refund_desk import BREAKS, RECEIPT, RefundDesk


@pytest.fixture
def desk():
    return RefundDesk()


def converse(desk, *turns, tool=None, conversation="ann"):
    """Runs turns of parallel refunds, and gives the results that the model received."""
    steps = iter([ToolCallPart("refund", {"amount": n}) for n in turn] for turn in turns)
    received = []

    def script(messages, _):
        received.extend(part for part in messages[-1].parts if isinstance(part, ToolReturnPart))
        return ModelResponse(next(steps, [TextPart("Done.")]))

    agent = Agent(
        FunctionModel(script),
        tools=[tool or desk.refund],
        output_type=[str, DeferredToolRequests],
        retries=0,
        capabilities=[GateCapability(desk.gates)],
    )
    asyncio.run(agent.run("Hi", conversation_id=conversation))
    return received


def test_the_model_is_told_why_and_its_corrected_call_runs_with_no_retries_left(desk):
    *refused, done = converse(desk, [500], ["400"], [50])
    assert [part.outcome for part in refused] == ["failed", "failed"]
    assert all("Refund at most 100." in part.content for part in refused)
    assert (done.content, desk.paid) == (RECEIPT, [50])


def test_history_follows_the_conversation_unless_a_session_is_entered(desk):
    converse(desk, [1])
    assert "Already refunded." in converse(desk, [2])[0].content
    converse(desk, [3], conversation=None)
    with desk.gates.session():
        converse(desk, [4])
    assert desk.paid == [1, 3, 4]


def test_parallel_calls_take_turns_at_a_lock(desk):
    replies = converse(desk, [1, 2, 3])
    assert len(desk.paid) == 1
    assert sum("Already refunded." in reply.content for reply in replies) == 2


def test_an_exception_is_a_failure(desk):
    with pytest.raises(RuntimeError, match="the bank is down"):
        converse(desk, [BREAKS])
    assert converse(desk, [50])[0].content == RECEIPT


def test_a_call_that_waits_for_approval_leaves_no_trace(desk):
    def refund(amount: int):
        raise ApprovalRequired

    assert converse(desk, [1], tool=refund) == []
    assert converse(desk, [2], tool=Tool(desk.refund, requires_approval=True)) == []
    assert converse(desk, [3])[0].content == RECEIPT


def test_a_cancelled_call_stays_pending_and_its_lock_runs_out(desk):
    async def refund(amount: int):
        for task in asyncio.all_tasks():
            task.cancel()
        await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        converse(desk, [1], tool=refund)
    assert "may have run" in converse(desk, [2])[0].content
    assert "may be under way" in converse(desk, [2])[0].content
    assert converse(desk, [3], conversation="bob")[0].content == RECEIPT


def test_rules_see_the_fields_of_a_sole_model_and_the_value_of_a_tool_return(desk):
    class Request(BaseModel):
        amount: int

    def refund(request: Request):
        return ToolReturn({"refunded": True})

    too_much, _, again = converse(desk, [500], [1], [2], tool=refund)
    assert "Refund at most 100." in too_much.content
    assert "Already refunded." in again.content
