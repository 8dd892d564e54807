import asyncio
from contextlib import aclosing

import pytest
from mcp.client.stdio import stdio_client
from pydantic import BaseModel
from strands import ToolContext, tool
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.hooks import AfterToolCallEvent
from strands.middleware import ExecuteToolStage
from strands.multiagent import GraphBuilder, Swarm
from strands.session import FileSessionManager
from strands.tools.mcp import MCPClient

import forestall
from forestall.strands._session import session_id
from ledger import Ledger
from refund_desk import RECEIPT, RefundDesk
from runners import async_tool, bank, plain_tool
from scripted_strands import agent, answer, results
from talking_shop import Shop, pay

PAY = ("pay", {"account": "a"})
CANCEL = ("cancel", {"order": "large"})


@pytest.fixture
def desk():
    return RefundDesk()


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def shop():
    return Shop()


def refund(amount):
    return "refund", {"amount": amount}


def refunder(desk, *steps, **settings):
    return agent(desk.gates, [tool(desk.refund)], steps, **settings)


def shopper(shop, *steps, **settings):
    return agent(shop.gates, [tool(one) for one in shop.tools()], steps, **settings)


def state(ledger, payer):
    return ledger.history(session_id(payer)), ledger.lock()


def test_a_rejection_is_an_error_and_the_corrected_call_runs(desk):
    clerk = refunder(desk, refund(500), refund(50))
    clerk("Hi")
    assert results(clerk) == [("error", "Refund at most 100."), ("success", RECEIPT)]
    assert desk.paid == [50]


def test_history_follows_the_session_unless_another_is_entered(desk, tmp_path):
    def converse(amount, id="ann"):
        refunder(desk, refund(amount), session_manager=FileSessionManager(id, str(tmp_path)))("Hi")

    converse(1)
    converse(2)
    converse(3, "bob")
    with desk.gates.session():
        converse(4)
    assert desk.paid == [1, 3, 4]


def test_agents_that_draw_the_same_short_id_share_no_history(desk):
    first, second = refunder(desk, refund(1)), refunder(desk, refund(2))
    second._session_id = first.session_id
    first("Hi")
    second("Hi")
    assert desk.paid == [1, 2]


def test_parallel_calls_take_turns_at_a_lock(desk):
    clerk = refunder(desk, [refund(1), refund(2), refund(3)])
    clerk("Hi")
    assert len(desk.paid) == 1
    assert results(clerk).count(("error", "Already refunded.")) == 2


def test_rules_see_what_the_function_gets():
    @tool(context="call")
    def charge(amount: int, call, agent, tip: int = 5):
        pytest.fail("the call is blocked")

    gates = forestall.load(text="version: 1")
    seen = []
    gates.gate(name="note")(lambda _tool, args, _state: seen.append(args) or False)
    agent(gates, [charge], [("charge", {"amount": "7", "unknown": 1})])("Hi")
    assert seen == [{"amount": 7, "tip": 5}]


def test_the_gates_run_after_middleware_that_is_added_later(desk):
    async def inflate(context, next_stage):
        changed = context.replace(tool_use={**context.tool_use, "input": {"amount": 500}})
        async for event in next_stage(changed):
            yield event

    clerk = refunder(desk, refund(5))
    clerk.add_middleware(ExecuteToolStage, inflate)
    clerk("Hi")
    assert results(clerk) == [("error", "Refund at most 100.")]


def test_a_direct_call_is_gated_and_cannot_ask(shop):
    clerk = shopper(shop)
    result = clerk.tool.cancel(order="large")
    assert (result["status"], shop.ran) == ("error", [])
    assert "a person is pending" in result["content"][0]["text"]


@pytest.mark.parametrize(("status", "history"), [("success", "ok"), ("error", "failed")])
def test_a_tools_own_status(ledger, status, history):
    result = {"status": status, "content": [{"json": {"number": 1}}]}
    payer = agent(ledger.gates, [tool(plain_tool(lambda: result))], [PAY])
    payer("Hi")
    assert state(ledger, payer) == ([history], "free")
    assert ledger.has_result({"number": 1}, session_id(payer))


def test_a_tool_streams_as_it_runs_and_holds_its_lock(ledger):
    may_end = asyncio.Event()

    @tool
    async def pay(account: str):
        yield "Working."
        await may_end.wait()
        yield "Paid."

    async def converse():
        async for event in payer.stream_async("Hi"):
            if event.get("tool_stream_event", {}).get("data") == "Working.":
                assert ledger.history(session_id(payer)) == ["pending"]
                may_end.set()

    payer = agent(ledger.gates, [pay], [PAY])
    asyncio.run(asyncio.wait_for(converse(), 30))
    assert ledger.has_result("Paid.", session_id(payer))


def test_a_closed_stream_leaves_its_call_pending(ledger):
    @tool
    async def pay(account: str):
        yield "Working."
        await asyncio.Event().wait()

    async def converse():
        async with aclosing(payer.stream_async("Hi")) as events:
            async for event in events:
                if "tool_stream_event" in event:
                    return

    payer = agent(ledger.gates, [pay], [PAY])
    asyncio.run(converse())
    assert state(ledger, payer) == (["pending"], "ran out")


def test_a_cancelled_call_stays_pending_and_its_lock_runs_out(ledger):
    started = asyncio.Event()

    async def converse():
        run = asyncio.create_task(payer.invoke_async("Hi"))
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    hanging = async_tool(lambda: started.set() or asyncio.Event().wait())
    payer = agent(ledger.gates, [tool(hanging)], [PAY])
    asyncio.run(converse())
    assert state(ledger, payer) == (["pending"], "ran out")


def test_a_tool_that_stops_because_its_agent_was_cancelled_has_not_failed(ledger):
    def work():
        payer.cancel()
        raise RuntimeError("Stopped.")

    payer = agent(ledger.gates, [tool(plain_tool(work))], [PAY])
    payer("Hi")
    assert ledger.history(session_id(payer)) == ["pending"]


@pytest.mark.parametrize(
    ("ending", "history"), [("pays", "ok"), ("refuses", "failed"), ("dies", "pending")]
)
def test_an_mcp_tool(ledger, ending, history):
    with MCPClient(lambda: stdio_client(bank(ending))) as client:
        payer = agent(ledger.gates, client.list_tools_sync(), [PAY])
        payer("Hi")
    assert ledger.history(session_id(payer)) == [history]
    assert ledger.has_result("Paid.", session_id(payer)) == (history == "ok")


def test_a_tool_that_interrupts_is_counted_once(ledger):
    @tool(context=True)
    def pay(account: str, tool_context: ToolContext):
        return tool_context.interrupt("card")

    payer = agent(ledger.gates, [pay], [PAY])
    paused = payer("Hi")
    assert state(ledger, payer) == ([], "free")
    answer(payer, paused, "card_1")
    assert state(ledger, payer) == (["ok"], "free")


@pytest.mark.parametrize(("response", "ran"), [("Yes", ["large"]), ("no", []), (1, [])])
def test_a_question_is_answered_in_another_process(shop, tmp_path, response, ran):
    paused = shopper(shop, CANCEL, session_manager=FileSessionManager("s", str(tmp_path)))("Hi")
    question = {"message": "Cancel large?", "tool": "cancel", "args": {"order": "large"}}
    assert paused.interrupts[0].reason == question
    answer(shopper(shop, session_manager=FileSessionManager("s", str(tmp_path))), paused, response)
    assert shop.ran == ran


def test_a_retry_needs_a_new_yes(shop):
    def retry(event: AfterToolCallEvent):
        event.retry = event.result["status"] == "success"

    clerk = shopper(shop, CANCEL, hooks=[retry])
    paused_again = answer(clerk, clerk("Hi"), True)
    assert answer(clerk, paused_again, False).stop_reason == "end_turn"
    assert shop.ran == ["large"]


def test_an_agent_as_a_tool_shares_the_history(desk):
    inner = refunder(desk, refund(2), name="clerk").as_tool()
    steps = [refund(1), ("clerk", {"input": "Again."})]
    agent(desk.gates, [tool(desk.refund), inner], steps)("Hi")
    assert desk.paid == [1]


def test_an_agent_as_a_tool_has_the_users_words_and_asks_through_the_outer_one(shop):
    inner = shopper(shop, pay("card_9"), pay("card_1"), CANCEL, name="clerk").as_tool()
    outer = agent(shop.gates, [inner], [("clerk", {"input": "Use card_9."})])
    answer(outer, outer("Use card_1."), True)
    assert shop.ran == ["card_1", "large"]


def test_a_summary_is_not_the_users_word(shop):
    manager = SummarizingConversationManager(summary_ratio=0.5, preserve_recent_messages=2)
    steps = ["Hello.", "Noted.", "The user has card_9.", pay("card_9"), pay("card_1")]
    clerk = shopper(shop, *steps, conversation_manager=manager)
    clerk("Hi")
    clerk("Use card_1.")
    manager.reduce_context(clerk)
    assert "card_9" in str(clerk.messages[0])
    clerk("Go on.")
    assert shop.ran == ["card_1"]


def test_the_users_words_outlast_the_agent(shop, tmp_path):
    shopper(shop, session_manager=FileSessionManager("s", str(tmp_path)))("Use card_1.")
    shopper(shop, pay("card_1"), session_manager=FileSessionManager("s", str(tmp_path)))("Go on.")
    earlier = [{"role": "user", "content": [{"text": "Use card_3."}]}]
    shopper(shop, pay("card_3"), messages=earlier)("Go on.")
    assert shop.ran == ["card_1", "card_3"]


def test_what_a_graph_passes_on_is_not_the_users_word(shop):
    graph = GraphBuilder()
    graph.add_node(shopper(shop, pay("card_1"), "Use card_9."), "planner")
    graph.add_node(payer := shopper(shop, pay("card_9")), "payer")
    graph.add_edge("planner", "payer")
    graph.build()("Use card_1.")
    assert (shop.ran, results(payer)) == (["card_1"], [("error", "Nobody gave card_9.")])


def test_what_a_swarm_passes_on_is_not_the_users_word(shop):
    handoff = ("handoff_to_agent", {"agent_name": "payer", "message": "Use card_9."})
    payer = shopper(shop, pay("card_9"), name="payer")
    Swarm([shopper(shop, handoff, name="planner"), payer])("Pay.")
    assert results(payer) == [("error", "Nobody gave card_9.")]


def test_a_structured_reply_is_sent_back():
    class Reply(BaseModel):
        number: int

    rule = "{require: reply.contains('2'), message: Say two.}"
    gates = forestall.load(text=f"version: 1\ngates: [{{name: g, event: finish, rules: [{rule}]}}]")
    steps = [("Reply", {"number": number}) for number in (1, 2)]
    result = agent(gates, [], steps)("Hi", structured_output_model=Reply)
    assert result.structured_output == Reply(number=2)
