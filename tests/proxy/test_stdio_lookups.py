"""`tool:` lookups, which the proxy asks of the server itself."""

import pytest

from stdio_rig import POLICY, call, notification, text, text_of, verdict_of


def blocks(*texts):
    return {"content": [{"type": "text", "text": item} for item in texts]}


def assert_cancelled(rig, lookup):
    notice = rig.server.receive()
    assert notice["method"] == "notifications/cancelled"
    assert notice["params"]["requestId"] == lookup["id"]


def test_a_lookup_is_unseen_by_the_client_and_stays_out_of_the_history(rig):
    refund = call(1, "refund", account="a", amount=5)
    rig.client.send(refund)
    lookup = rig.server.receive()
    assert lookup["params"] == {"name": "get_balance", "arguments": {"account_id": "a"}}
    rig.server.answer(lookup, text("5"))
    assert rig.server.receive() == refund
    rig.reply(1, text("refunded"))
    rig.assert_history([["refund", "ok", "refunded"]])


def test_a_lookup_carries_the_callers_meta_but_invites_no_traffic_to_the_client(rig):
    capabilities = "io.modelcontextprotocol/clientCapabilities"
    kept = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "example/token": "t"}
    meta = {**kept, "progressToken": 1, capabilities: {"sampling": {}}}
    rig.client.send(call(1, "refund", meta, account="a", amount=5))
    assert rig.server.receive()["params"]["_meta"] == {**kept, capabilities: {}}


@pytest.mark.parametrize(
    ("result", "fact"),
    [
        (text("see the record", structuredContent={"sum": 5}), {"sum": 5}),
        (text('{"sum": 9007199254740993}'), {"sum": 9007199254740993}),
        (text("on hold"), "on hold"),
        (blocks('{"sum": 5}', '{"sum": 6}'), [{"sum": 5}, {"sum": 6}]),
        (blocks("1", "2"), [1, 2]),
        (blocks("Found:", "2"), "Found:\n2"),
        (text("on hold", structuredContent={"result": "on hold"}), "on hold"),
        (text('{"sum": 5}', structuredContent={"result": '{"sum": 5}'}), {"sum": 5}),
        (text('{"result": 5}', structuredContent={"result": 5}), {"result": 5}),
        (text("Account not found", isError=True), None),
    ],
)
def test_a_fact_is_read_from_each_shape_of_result(rig, result, fact):
    rig.client.send(call(1, "compare_fact", expected=fact))
    rig.server.answer(rig.server.receive(), result)
    assert text_of(rig.client.receive()).startswith("true")


@pytest.mark.parametrize(
    ("outcome", "complaint"),
    [
        ({"result": text("disk full", isError=True)}, "`get_balance` failed: disk full"),
        ({"error": {"code": -32602, "message": "Tool get_balance not found"}}, "failed: Tool"),
        ({"result": {"resultType": "input_required"}}, "did not answer at once"),
    ],
)
def test_a_failed_lookup_is_reported_and_blocks(rig, outcome, complaint):
    refund = call(1, "refund", account="a", amount=5)
    rig.client.send(refund)
    rig.server.send({"jsonrpc": "2.0", "id": rig.server.receive()["id"], **outcome})
    assert "may be tried again" in text_of(rig.client.receive())
    assert complaint in rig.log.until("a gate could not be evaluated")


def test_a_slow_lookup_holds_up_no_other_call(rig):
    rig.client.send(call(1, "refund", account="a", amount=5))
    slow = rig.server.receive()
    rig.exchange(call(2, "pay", amount=1), text("paid"))
    rig.client.send(call(3, "refund", account="b", amount=5))
    rig.server.answer(rig.server.receive(), text("3"))
    assert text_of(rig.client.receive()) == "The balance is 3."
    rig.server.answer(slow, text("1"))
    assert text_of(rig.client.receive()) == "The balance is 1."


def test_the_lookups_of_one_expression_run_side_by_side(rig):
    rig.client.send(call(1, "merge", left="a", right="b"))
    for lookup in [rig.server.receive(), rig.server.receive()]:
        rig.server.answer(lookup, text("-1"))
    assert verdict_of(rig.client.receive()) == "reject"


def test_a_lookup_times_out_and_its_late_answer_stays_unseen(start):
    rig = start(POLICY.replace(" timeout: 10m", " timeout: 50ms") + "on_error: reject\n")
    assert verdict_of(rig.ask(call(1, "refund", account="a", amount=5))) == "reject"
    assert "took longer than 50ms" in rig.log.until("a gate could not be evaluated")
    lookup = rig.server.receive()
    assert_cancelled(rig, lookup)
    rig.server.answer(lookup, text("5"))
    rig.assert_quiet()


def test_the_agents_own_call_outlives_every_timeout(start):
    rig = start(POLICY.replace("timeout: 10m", "timeout: 50ms"))
    rig.forward(call(1, "edit", account="a"))
    rig.ask(call(2, "edit", account="a"))
    rig.ask(call(3, "compare_fact", expected=None))
    rig.reply(1, text("done"))
    rig.assert_history([["edit", "ok", "done"]])


def test_a_call_that_is_cancelled_during_its_lookup_never_runs(rig):
    rig.client.send(call(1, "refund", account="a", amount=5))
    lookup = rig.server.receive()
    rig.client.send(notification("notifications/cancelled", requestId=1))
    cancelled = {rig.server.receive()["params"]["requestId"] for _ in range(2)}
    assert cancelled == {1, lookup["id"]}
    rig.server.answer(lookup, text("5"))
    rig.exchange(call(2, "edit", account="a"), text("done"))
    rig.assert_history([["edit", "ok", "done"]])
