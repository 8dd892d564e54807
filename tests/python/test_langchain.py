import asyncio

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from forestall.langchain import GateMiddleware
from refund_desk import BREAKS, RECEIPT, RefundDesk


class Scripted(GenericFakeChatModel):
    received: list = []  # noqa: RUF012 (Pydantic copies it)

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *args, **kwargs):
        self.received = [message for message in messages if isinstance(message, ToolMessage)]
        return super()._generate(messages, *args, **kwargs)


@pytest.fixture
def desk():
    return RefundDesk()


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    def invoke(agent, given, thread="ann"):
        config = {"configurable": {"thread_id": thread}}
        if request.param == "sync":
            return agent.invoke(given, config)
        return asyncio.run(agent.ainvoke(given, config))

    return invoke


@pytest.fixture
def converse(desk, invoke):
    """Runs turns of parallel refunds, and gives the results that the model received."""

    def converse(*turns, tool=None, thread="ann"):
        agent, model = build(desk, turns, tool)
        invoke(agent, {"messages": "Hi"}, thread)
        return model.received

    return converse


def build(desk, turns, tool):
    calls = [
        [{"name": "refund", "args": {"amount": n}, "id": f"{t}-{i}"} for i, n in enumerate(turn)]
        for t, turn in enumerate(turns)
    ]
    model = Scripted(messages=iter([*(AIMessage("", tool_calls=one) for one in calls), "Done."]))
    tools, middleware = [tool or desk.refund], [GateMiddleware(desk.gates)]
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver()), model


@pytest.mark.parametrize("too_much", [500, "500"])
def test_the_model_is_told_why_and_its_corrected_call_runs(desk, converse, too_much):
    refused, done = converse([too_much], [50])
    assert "Refund at most 100." in refused.content
    assert (refused.status, done.content, desk.paid) == ("error", RECEIPT, [50])


def test_history_follows_the_thread_unless_a_session_is_entered(desk, converse):
    converse([1])
    assert "Already refunded." in converse([2])[0].content
    converse([3], thread=7)
    with desk.gates.session():
        converse([4])
    assert desk.paid == [1, 3, 4]


def test_parallel_calls_take_turns_at_a_lock(desk, converse):
    replies = converse([1, 2, 3])
    assert len(desk.paid) == 1
    assert sum("Already refunded." in reply.content for reply in replies) == 2


def test_an_exception_or_an_error_message_is_a_failure(converse):
    with pytest.raises(RuntimeError, match="the bank is down"):
        converse([BREAKS])
    invalid, done = converse([1.5], [50])
    assert (invalid.status, done.content) == ("error", RECEIPT)


def test_the_result_in_a_command_is_recorded(converse):
    def refund(amount: int, runtime: ToolRuntime):
        """Refunds the order."""
        receipt = ToolMessage(RECEIPT, tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [receipt]})

    assert "Already refunded." in converse([1], [2], tool=refund)[1].content


def test_an_interrupted_call_is_decided_again_on_resuming(desk, invoke):
    def refund(amount: int):
        """Refunds the order."""
        interrupt("Approve?")
        return desk.refund(amount)

    agent, _ = build(desk, [[50]], refund)
    assert "__interrupt__" in invoke(agent, {"messages": "Hi"})
    invoke(agent, Command(resume=True))
    assert desk.paid == [50]


def test_a_cancelled_call_stays_pending_and_its_lock_runs_out(desk, converse):
    async def refund(amount: int):
        """Refunds the order."""
        deadline.reschedule(0)
        await asyncio.Event().wait()

    async def cancel():
        nonlocal deadline
        async with asyncio.timeout(None) as deadline:
            await agent.ainvoke({"messages": "Hi"}, {"configurable": {"thread_id": "ann"}})

    deadline, (agent, _) = None, build(desk, [[1]], refund)
    with pytest.raises(TimeoutError):
        asyncio.run(cancel())
    assert "may have run" in converse([2])[0].content
    assert "may be under way" in converse([2])[0].content
    assert converse([3], thread="bob")[0].content == RECEIPT
