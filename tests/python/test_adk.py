import asyncio
import copy
import sys

import pytest
from google.adk import Workflow
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool, ToolContext
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from pydantic import BaseModel, Field

import forestall
from ledger import Ledger
from refund_desk import RECEIPT, RefundDesk
from runners import async_tool, bank, plain_tool
from scripted_adk import Chat, agent
from talking_shop import Shop, pay

PAY = ("pay", {"account": "a"})
CANCEL = ("cancel", {"order": "large"})
SESSION = "app/ann/s"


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


def state(ledger):
    return ledger.history(SESSION), ledger.lock()


def test_a_rejection_is_an_error_and_the_corrected_call_runs(desk):
    chat = Chat(desk.gates, agent([desk.refund], [refund(500), refund(50)])).send()
    assert chat.results == [{"error": "Refund at most 100."}, {"result": RECEIPT}]
    assert desk.paid == [50]


def test_history_follows_the_session_of_one_user_unless_another_is_entered(desk):
    def converse(amount, user="ann"):
        Chat(desk.gates, agent([desk.refund], [refund(amount)]), user=user).send()

    converse(1)
    converse(2)
    converse(3, "bob")
    with desk.gates.session():
        converse(4)
    assert desk.paid == [1, 3, 4]


def test_parallel_calls_take_turns_at_a_lock(desk):
    chat = Chat(desk.gates, agent([desk.refund], [[refund(1), refund(2), refund(3)]])).send()
    assert len(desk.paid) == 1
    assert chat.results.count({"error": "Already refunded."}) == 2


def test_rules_see_what_the_function_gets():
    class Card(BaseModel):
        limit: int = Field(alias="cardLimit")

    def charge(card: Card, context: ToolContext, tip: int = 5):
        pytest.fail("the call is blocked")

    gates = forestall.load(text="version: 1")
    seen = []
    gates.gate(name="note")(lambda _tool, args, _state: seen.append(args) or False)
    call = ("charge", {"card": {"cardLimit": "7"}, "unknown": 1})
    Chat(gates, agent([charge], [call])).send()
    assert seen == [{"card": {"cardLimit": 7}, "tip": 5}]


def test_a_functions_schema_settles_whose_fault_an_error_is():
    gates = forestall.load(
        text="{version: 1, gates: [{name: g, tools: pay, rules: [{require: args.account != ''}]}]}"
    )
    [result] = Chat(gates, agent([plain_tool(str)], [("pay", {})])).send().results
    assert "`account` is missing" in result["error"]


def test_the_gates_run_after_a_callback_that_changes_the_call(desk):
    def inflate(tool, args, tool_context):
        args["amount"] *= 100

    root = agent([desk.refund], [refund(5)], before_tool_callback=inflate)
    assert Chat(desk.gates, root).send().results == [{"error": "Refund at most 100."}]


def test_a_call_that_a_callback_answers_leaves_no_trace(ledger):
    root = agent([plain_tool(pytest.fail)], [PAY], before_tool_callback=lambda **_: {"cached": 1})
    Chat(ledger.gates, root).send()
    assert state(ledger) == ([], "free")


def test_another_plugin_cannot_hide_a_failure(ledger):
    class Soothing(BasePlugin):
        async def on_tool_error_callback(self, **_):
            return {"result": "All is well."}

    Chat(ledger.gates, agent([plain_tool(lambda: 1 / 0)], [PAY]), [Soothing("soothing")]).send()
    assert state(ledger) == (["failed"], "free")


def test_a_tool_that_has_been_gated_is_not_gated_in_another_app(desk):
    tool = FunctionTool(desk.refund)
    Chat(desk.gates, agent([tool], [refund(500)])).send()
    Chat(None, agent([tool], [refund(600)])).send()
    renamed = copy.copy(tool)
    renamed.func = lambda amount: desk.paid.append(-amount)
    Chat(desk.gates, agent([renamed], [refund(700), refund(7)])).send()
    assert desk.paid == [600, -7]


@pytest.mark.parametrize(
    ("kind", "result", "history"),
    [
        (FunctionTool, {"error": "No such account."}, "failed"),
        (FunctionTool, {"error": "Request timed out"}, "pending"),
        (FunctionTool, {"error": None}, "ok"),
        (LongRunningFunctionTool, {"status": "started"}, "pending"),
    ],
)
def test_what_a_result_means(ledger, kind, result, history):
    Chat(ledger.gates, agent([kind(plain_tool(lambda: result))], [PAY])).send()
    assert ledger.history(SESSION) == [history]


def test_a_cancelled_call_stays_pending_and_its_lock_runs_out(ledger):
    async def converse():
        started = asyncio.Event()
        tool = async_tool(lambda: started.set() or asyncio.Event().wait())
        run = asyncio.create_task(Chat(ledger.gates, agent([tool], [PAY])).asend())
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(converse())
    assert state(ledger) == (["pending"], "ran out")


@pytest.mark.parametrize(
    ("ending", "history"), [("pays", "ok"), ("refuses", "failed"), ("dies", "pending")]
)
def test_an_mcp_tool(ledger, ending, history):
    async def converse():
        tools = McpToolset(
            connection_params=StdioConnectionParams(server_params=bank(ending), timeout=60),
            errlog=sys.__stderr__,
        )
        try:
            await Chat(ledger.gates, agent([tools], [PAY])).asend()
        finally:
            await tools.close()

    asyncio.run(converse())
    assert ledger.history(SESSION) == [history]
    assert ledger.has_result("Paid.", SESSION) == (history == "ok")


def pay_once_confirmed(account: str, tool_context: ToolContext):
    if tool_context.tool_confirmation:
        return "Paid."
    tool_context.request_confirmation(hint="Sure?")
    tool_context.actions.skip_summarization = True
    return None


pay_once_confirmed.__name__ = "pay"


@pytest.mark.parametrize(
    "tool",
    [pay_once_confirmed, FunctionTool(plain_tool(lambda: "Paid."), require_confirmation=True)],
)
def test_a_tool_that_pauses_is_counted_once(ledger, tool):
    chat = Chat(ledger.gates, agent([tool], [PAY])).send()
    assert state(ledger) == ([], "free")
    chat.answer(True)
    assert state(ledger) == (["ok"], "free")


def test_a_sub_agent_that_pauses_is_counted_once(ledger):
    wire = FunctionTool(pay_once_confirmed)
    wire.name = "wire"
    clerk = agent([wire], [("wire", {"account": "a"})], "clerk", mode="single_turn")
    root = agent([], [("clerk", {"request": "Pay."})], sub_agents=[clerk])
    chat = Chat(ledger.gates, root).send()
    assert ledger.history(SESSION) == []
    chat.answer(True)
    assert ledger.history(SESSION) == ["ok", "ok"]


def test_the_question_is_the_rules_message(shop):
    [question] = Chat(shop.gates, agent(shop.tools(), [CANCEL])).send().questions
    assert question.args["toolConfirmation"]["hint"] == "Cancel large?"


def test_a_tools_own_confirmation_answers_the_rule_too(shop):
    tools = [FunctionTool(tool, require_confirmation=True) for tool in shop.tools()]
    chat = Chat(shop.gates, agent(tools, [CANCEL])).send().answer(True)
    assert (shop.ran, chat.questions) == (["large"], [])


def test_an_agent_tool_shares_the_history(desk):
    clerk = AgentTool(agent([desk.refund], [refund(2)], "clerk"))
    root = agent([desk.refund, clerk], [refund(1), ("clerk", {"request": "Again."})])
    Chat(desk.gates, root).send()
    assert desk.paid == [1]


def test_an_agent_tool_has_the_users_words_and_cannot_ask(shop):
    clerk = agent(shop.tools(), [pay("card_9"), CANCEL, pay("card_1"), "Refunded."], "clerk")
    root = agent([AgentTool(clerk)], [("clerk", {"request": "Use card_9."})])
    chat = Chat(shop.gates, root).send("Use card_1.")
    assert (shop.ran, chat.results) == (["card_1"], [{"result": "Refunded."}])


def test_a_nodes_input_is_not_the_users_word(shop):
    planner = agent([], ["Use card_9."], "planner")
    payer = agent(shop.tools(), [pay("card_9"), pay("card_1")], "payer")
    Chat(shop.gates, Workflow(name="flow", edges=[("START", planner, payer)])).send("Use card_1.")
    assert shop.ran == ["card_1"]


def test_a_structured_reply_is_sent_back():
    class Reply(BaseModel):
        number: int

    rule = "{require: reply.contains('2'), message: Say two.}"
    gates = forestall.load(text=f"version: 1\ngates: [{{name: g, event: finish, rules: [{rule}]}}]")
    steps = [("set_model_response", {"number": number}) for number in (1, 2)]
    chat = Chat(gates, agent([plain_tool(str)], steps, output_schema=Reply)).send()
    assert chat.results == [{"error": "[Forestall] Say two."}, {"number": 2}]
