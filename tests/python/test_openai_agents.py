import asyncio

import pytest
from agents import (
    Agent,
    FunctionTool,
    RunConfig,
    Runner,
    ToolGuardrailFunctionOutput,
    UserError,
    WebSearchTool,
    function_tool,
    tool_input_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

from forestall.openai_agents import guard
from refund_desk import BREAKS, RECEIPT, RefundDesk
from runners import openai_agent, openai_run


@pytest.fixture
def desk():
    return RefundDesk()


def converse(desk, *turns, tool=None, group="ann"):
    """Runs turns of parallel refunds, and gives the results that the model received."""
    steps = [
        [function_call("refund", {"amount": n}, call_id=f"{t}-{i}") for i, n in enumerate(turn)]
        for t, turn in enumerate(turns)
    ]
    model = ScriptedModel([*steps, [assistant_message("Done.")]])
    tools = guard(desk.gates, [tool or function_tool(desk.refund)])
    config = RunConfig(tracing_disabled=True, group_id=group)
    asyncio.run(Runner.run(Agent("desk", model=model, tools=tools), "Hi", run_config=config))
    return [item["output"] for item in model.last_call.input if "output" in item]


def test_the_model_is_told_why_and_its_corrected_call_runs(desk):
    refused, done = converse(desk, [500], [50])
    assert "Refund at most 100." in refused
    assert (done, desk.paid) == (RECEIPT, [50])


def test_history_follows_the_group_unless_a_session_is_entered(desk):
    converse(desk, [1])
    assert "Already refunded." in converse(desk, [2])[0]
    converse(desk, [3], group="bob")
    with desk.gates.session():
        converse(desk, [4])
    assert desk.paid == [1, 3, 4]


def test_parallel_calls_take_turns_at_a_lock(desk):
    replies = converse(desk, [1, 2, 3])
    assert len(desk.paid) == 1
    assert sum("Already refunded." in reply for reply in replies) == 2


def test_an_exception_that_the_sdk_turns_into_text_is_a_failure(desk):
    assert converse(desk, [BREAKS], [50])[1] == RECEIPT


def test_a_cancelled_call_stays_pending_and_its_lock_runs_out(desk):
    @function_tool(timeout=0.5)
    async def refund(amount: int):
        await asyncio.Event().wait()

    converse(desk, [1], tool=refund)
    assert "may have run" in converse(desk, [2])[0]
    assert "may be under way" in converse(desk, [2])[0]
    assert converse(desk, [3], group="bob") == [RECEIPT]


def test_a_call_that_a_guardrail_stops_leaves_no_trace(desk):
    stop = tool_input_guardrail(lambda _: ToolGuardrailFunctionOutput.reject_content("No."))
    tool = function_tool(desk.refund, tool_input_guardrails=[stop])
    assert converse(desk, [1], tool=tool) == ["No."]
    assert converse(desk, [2]) == [RECEIPT]


def test_a_tool_with_an_approval_check_is_gated(desk):
    async def is_large(_context, args, _id):
        return args["amount"] > 1000

    tool = function_tool(desk.refund, needs_approval=is_large)
    assert converse(desk, [500], [50], tool=tool)[1] == RECEIPT
    assert desk.paid == [50]


def test_a_refusal_need_not_fit_the_output_type(desk):
    class Receipt(BaseModel):
        refunded: bool

    @function_tool(output_type=Receipt)
    def refund(amount: int):
        return Receipt(refunded=True)

    assert "Refund at most 100." in converse(desk, [500], tool=refund)[0]


def test_a_hand_built_tool_is_gated(desk):
    async def invoke(_context, _arguments):
        return desk.refund(1)

    tool = FunctionTool("refund", "", {}, invoke)
    converse(desk, [500], [50], tool=tool)
    assert desk.paid == [1]


def test_the_original_tool_is_left_alone(desk):
    tool = function_tool(desk.refund)
    converse(desk, [1], tool=tool)
    assert converse(RefundDesk(), [2], tool=tool) == [RECEIPT]


def test_a_hosted_tool_is_refused(desk):
    with pytest.raises(TypeError, match="only function tools can be gated, not `WebSearchTool`"):
        guard(desk.gates, [WebSearchTool()])


def test_a_tools_own_words_for_an_error_are_kept_and_are_no_success(desk):
    tool = function_tool(desk.refund, failure_error_function=lambda _, error: f"Sorry: {error}.")
    assert converse(desk, [BREAKS], [50], tool=tool) == ["Sorry: the bank is down.", RECEIPT]


def test_an_error_still_ends_the_run_where_the_tool_has_no_words_for_it(desk):
    async def invoke(_context, _arguments):
        return desk.refund(BREAKS)

    strict = function_tool(desk.refund, failure_error_function=None)
    for tool in (strict, FunctionTool("refund", "", {}, invoke)):
        with pytest.raises(UserError, match="the bank is down"):
            converse(desk, [BREAKS], tool=tool)
    assert converse(desk, [50]) == [RECEIPT]


def test_arguments_that_are_no_json_do_not_end_the_run(desk):
    steps = [[function_call("refund", "{", call_id="1")], [assistant_message("Done.")]]
    tools = guard(desk.gates, [function_tool(desk.refund)])
    agent = Agent("desk", model=ScriptedModel(steps), tools=tools)
    assert (openai_run(agent).final_output, desk.paid) == ("Done.", [])


def test_a_tools_approval_check_cannot_vouch_for_a_default_that_it_does_not_see(desk):
    def refund(amount: int = 99):
        return desk.refund(amount)

    async def is_large(_context, args, _id):
        return args.get("amount", 0) > 50

    tools = guard(desk.gates, [function_tool(refund, needs_approval=is_large)])
    assert openai_run(openai_agent(tools, "refund", {})).interruptions
    assert desk.paid == []


def test_behind_two_policies_neither_an_error_nor_a_rejection_is_a_success(desk):
    inner = RefundDesk()
    inner.gates.gate("refund", name="not_seven")(lambda _tool, args, _state: args["amount"] != 7)
    [tool] = guard(inner.gates, [function_tool(desk.refund)])
    assert converse(desk, [BREAKS], [7], ["50"], tool=tool)[2] == RECEIPT
