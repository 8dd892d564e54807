"""Sessions, and what enters their histories."""

import sqlite3
from contextlib import closing

import pytest

from stdio_rig import POLICY, call, notification, request, response, text, text_of, verdict_of


def test_each_kind_of_answer_enters_the_history(rig):
    rig.exchange(call(1, "read"), text("", structuredContent={"id": 7}))
    rig.exchange(call(2, "read"), text("no such file", isError=True))
    rig.forward(call(3, "read"))
    rig.server.send({"jsonrpc": "2.0", "id": 3, "error": {"code": -32603, "message": "broken"}})
    rig.client.receive()
    failures = [["read", "failed", "no such file"], ["read", "failed", "broken"]]
    rig.assert_history([["read", "ok", {"id": 7}], *failures])


@pytest.mark.parametrize(
    ("result", "state", "value"),
    [
        (text('{\n  "sum": [\n    5\n  ]\n}'), "ok", {"sum": [5]}),
        (text('{"sum": 5}', isError=True), "failed", {"sum": 5}),
        (text("[5]", structuredContent={"result": [5]}), "ok", [5]),
        (text("", structuredContent={"result": 5, "more": 6}), "ok", {"result": 5, "more": 6}),
        (text("[5]", structuredContent=None), "ok", [5]),
        (text("", structuredContent=text("inner")), "ok", "inner"),
        ({"content": [*text("[5]")["content"], *text("[6]")["content"]]}, "ok", [[5], [6]]),
        (text("[5]", task={"taskId": "t", "status": "working"}), "pending", None),
    ],
)
def test_a_record_is_read_from_each_shape_of_answer(rig, result, state, value):
    rig.exchange(call(1, "pay", amount=1), result)
    rig.assert_history([["pay", state, value]])


def test_a_record_is_redacted(start):
    rig = start(f"redact: [pin]\n{POLICY}")
    rig.exchange(call(1, "pay", amount=1), text("", structuredContent={"pin": "1234"}))
    rig.assert_history([["pay", "ok", {"pin": "[redacted]"}]])


def test_an_ungated_call_goes_ahead_of_the_store_but_its_answer_does_not(rig, store):
    rig.assert_quiet()
    with closing(sqlite3.connect(store, isolation_level=None)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        rig.forward(call(1, "read"))
        rig.server.send(response(1, text("found")))
    assert rig.client.receive() == response(1, text("found"))
    rig.assert_history([["read", "ok", "found"]])


def test_a_cancelled_call_stays_pending_unless_its_answer_comes(rig):
    rig.forward(call(1, "pay", amount=1))
    rig.forward(notification("notifications/cancelled", requestId=1))
    rig.assert_history([["pay", "pending", None]])
    rig.reply(1, text("paid"))
    rig.assert_history([["pay", "ok", "paid"]])


@pytest.mark.parametrize(
    ("is_cancelled", "answer"),
    [
        (False, {"error": {"code": 0, "message": "Request cancelled"}}),
        (False, {"error": {"code": -32800, "message": "cancelled"}}),
        (False, {"error": {"code": -32001, "message": "Request timed out"}}),
        (False, {"error": {"code": -32603, "message": "Request timed out"}}),
        (True, {"error": {"code": -32603, "message": "aborted"}}),
        (True, {"result": text("context canceled", isError=True)}),
    ],
)
def test_an_error_that_only_ends_the_wait_leaves_the_call_pending(rig, is_cancelled, answer):
    rig.forward(call(1, "pay", amount=1))
    if is_cancelled:
        rig.forward(notification("notifications/cancelled", requestId=1))
    rig.server.send({"jsonrpc": "2.0", "id": 1, **answer})
    rig.client.receive()
    rig.assert_history([["pay", "pending", None]])


def test_a_task_that_has_expired_stays_pending(rig):
    rig.exchange(call(1, "pay", amount=1), {"task": {"taskId": "t", "status": "working"}})
    rig.forward(request(2, "tasks/result", taskId="t"))
    rig.server.send({"jsonrpc": "2.0", "id": 2, "error": {"code": -32602, "message": "expired"}})
    rig.client.receive()
    rig.assert_history([["pay", "pending", None]])


def test_a_call_that_needs_input_enters_the_history_once(rig):
    rig.exchange(call(1, "edit", account="a"), {"resultType": "input_required"})
    rig.assert_history([])
    again = call(2, "edit", account="a")
    again["params"]["inputResponses"] = {"confirm": {"action": "accept"}}
    rig.exchange(again, text("done", resultType="complete"))
    rig.assert_history([["edit", "ok", "done"]])


def test_a_task_of_2025_enters_the_history_once(rig):
    rig.exchange(call(1, "pay", amount=1), {"task": {"taskId": "t", "status": "working"}})
    rig.exchange(request(2, "tasks/get", taskId="t"), {"taskId": "t", "status": "completed"})
    rig.assert_history([["pay", "pending", None]])
    for id in [3, 4]:
        rig.exchange(request(id, "tasks/result", taskId="t"), text("paid"))
        rig.assert_history([["pay", "ok", "paid"]])


@pytest.mark.parametrize("by_notification", [False, True])
@pytest.mark.parametrize(
    ("end", "entry"),
    [
        ({"status": "completed", "result": text("paid")}, ["pay", "ok", "paid"]),
        ({"status": "failed", "error": {"message": "broken"}}, ["pay", "failed", "broken"]),
        ({"status": "cancelled"}, ["pay", "pending", None]),
        ({"status": "failed", "error": {"code": -32001}}, ["pay", "pending", None]),
    ],
)
def test_a_task_of_2026_enters_the_history_once(rig, end, entry, by_notification):
    working = {"taskId": "t", "status": "working"}
    rig.exchange(call(1, "pay", amount=1), {"resultType": "task", **working})
    rig.exchange(request(2, "tasks/get", taskId="t"), working)
    rig.assert_history([["pay", "pending", None]])
    if by_notification:
        rig.server.send(notification("notifications/tasks", taskId="t", **end))
        rig.client.receive()
    else:
        rig.exchange(request(3, "tasks/get", taskId="t"), {"taskId": "t", **end})
    rig.assert_history([entry])


@pytest.mark.parametrize(
    ("key", "flags"),
    [
        ("forestall/session", []),
        ("threadId", []),
        ("openai/session", []),
        ("vscode.conversationId", []),
        ("chat", ["--session-meta", "chat"]),
    ],
)
def test_sessions_named_in_meta_never_mix(start, key, flags):
    rig = start(flags=flags)
    rig.exchange(call(1, "read", {key: "one"}), text("first"))
    rig.exchange(call(2, "read", {key: "two"}), text("second"))
    rig.assert_history([["read", "ok", "first"]], {key: "one"})
    rig.assert_history([["read", "ok", "second"]], {key: "two"})
    rig.assert_history([])


def test_rules_see_the_session_and_the_context(start):
    rig = start(flags=["--session", "s", "--session-meta", "chat", "--context", '{"user": "u1"}'])
    assert text_of(rig.ask(call(1, "show_caller", {"threadId": "ignored"}))) == "s u1"


def test_each_process_is_a_session_of_its_own(start):
    start().exchange(call(1, "read"), text("first"))
    start().assert_history([])


def test_history_and_rejection_counts_survive_a_restart(start):
    policy = POLICY.replace("max_rejections: 1000", "max_rejections: 3")
    before = start(policy, ["--session", "s", "--server-name", "bank"])
    before.exchange(call(1, "read"), text("first"))
    for id in [2, 3]:
        assert verdict_of(before.ask(call(id, "pay", amount=500 + id))) == "reject"
    assert before.stop() == 0

    after = start(policy, ["--session", "s", "--server-name", "bank"])
    after.assert_history([["read", "ok", "first"]])
    third = after.ask(call(1, "pay", amount=500))
    assert verdict_of(third) == "escalate"
    assert len(third["result"]["_meta"]["forestall/rejections"]) == 3
    after.exchange(call(2, "pay", amount=1), text("paid"))
    assert verdict_of(after.ask(call(3, "pay", amount=500))) == "reject"


def test_servers_in_one_session_see_each_other_only_by_name(start):
    """Each rig's server has a command of its own."""
    start(flags=["--session", "s"]).exchange(call(1, "run_tests"), text("first"))
    start(flags=["--session", "s", "--server-name", "ci"]).exchange(call(1, "lint"), text("second"))
    other = start(flags=["--session", "s"])
    other.assert_history([["ci/lint", "ok", "second"]])
    other.log.until("--server-name")
