"""No race between check and act."""

from collections import Counter

import pytest

from stdio_rig import POLICY, call, notification, request, text, text_of, verdict_of

BRIEF = POLICY.replace("lock_timeout: 10m", "lock_timeout: 1s")


def test_of_fifty_refunds_against_a_balance_that_covers_one_exactly_one_goes_through(rig):
    rig.client.send(*[call(id, "refund", account="a", amount=100) for id in range(50)])
    balance, lookups = 100, 0
    while lookups < 50:
        asked = rig.server.receive()
        if asked["params"]["name"] == "get_balance":
            lookups += 1
        else:
            balance -= 100
        rig.server.answer(asked, text(str(balance)))
    verdicts = Counter(verdict_of(rig.client.receive()) for _ in range(50))
    assert verdicts == {"allow": 1, "reject": 49}
    assert balance == 0
    rig.assert_quiet()


def queue_behind(rig, id):
    """Sends an edit of the locked account, and shows that an edit of another overtakes it."""
    waiting = call(id, "edit", account="a")
    rig.client.send(waiting)
    rig.exchange(call("other", "edit", account="b"), text("done"))
    rig.assert_quiet()
    return waiting


@pytest.mark.parametrize(
    "outcome",
    [{"result": text("done")}, {"result": text("no", isError=True)}, {"error": {"message": "no"}}],
)
def test_a_lock_is_held_until_the_answer(rig, outcome):
    rig.forward(call(1, "edit", account="a"))
    waiting = queue_behind(rig, 2)
    rig.server.send({"jsonrpc": "2.0", "id": 1, **outcome})
    assert rig.server.receive() == waiting


def assert_lapses(rig):
    """The next call on the account is told, and the one after it goes ahead."""
    assert "may have run" in text_of(rig.ask(call("told", "edit", account="a")))
    rig.forward(call("next", "edit", account="a"))


def test_a_cancelled_call_keeps_its_lock_until_its_result(rig):
    rig.forward(call(1, "edit", account="a"))
    rig.forward(notification("notifications/cancelled", requestId=1))
    waiting = queue_behind(rig, 2)
    rig.reply(1, text("done"))
    assert rig.server.receive() == waiting


def test_a_cancelled_call_with_no_result_lets_its_lock_lapse(start):
    rig = start(BRIEF)
    rig.forward(call(1, "edit", account="a"))
    rig.forward(notification("notifications/cancelled", requestId=1))
    assert_lapses(rig)


def test_a_call_that_the_server_is_working_on_keeps_its_lock(start):
    rig = start(BRIEF)
    rig.forward(call(1, "edit", account="a"))
    assert "is still running" in text_of(rig.ask(call(2, "edit", account="a")))


def test_a_call_that_is_cancelled_while_it_waits_never_runs(rig):
    rig.forward(call(1, "edit", account="a"))
    queue_behind(rig, 2)
    rig.forward(notification("notifications/cancelled", requestId=2))
    rig.reply(1, text("done"))
    rig.forward(call(3, "edit", account="a"))


@pytest.mark.parametrize("ending", ["disconnect", "signal", "crash", "kill"])
def test_the_lock_of_a_proxy_that_ends_lapses_in_another(start, ending):
    holder = start(BRIEF)
    holder.forward(call(1, "edit", account="a"))
    endings = {
        "disconnect": holder.stop,
        "signal": holder.process.terminate,
        "crash": lambda: holder.server.write(b"crash\n"),
        "kill": holder.close,
    }
    endings[ending]()
    assert_lapses(start(BRIEF))


WORKING = {"task": {"taskId": "t", "status": "working"}}


def test_a_task_holds_its_lock_until_it_ends(rig):
    rig.exchange(call(1, "edit", account="a"), WORKING)
    waiting = queue_behind(rig, 2)
    failed = {"taskId": "t", "status": "failed", "statusMessage": "no"}
    rig.exchange(request(3, "tasks/get", taskId="t"), failed)
    assert rig.server.receive() == waiting


def test_a_task_keeps_its_lock_while_its_result_is_awaited(start):
    rig = start(BRIEF)
    rig.exchange(call(1, "edit", account="a"), WORKING)
    rig.forward(request(2, "tasks/result", taskId="t"))
    assert "is still running" in text_of(rig.ask(call(3, "edit", account="a")))
    rig.forward(notification("notifications/cancelled", requestId=2))
    assert_lapses(rig)


def test_a_call_that_is_cancelled_while_its_batch_is_judged_never_runs(rig):
    second = call(2, "merge", left="b", right="b")
    rig.client.send([call(1, "edit", account="a"), second])
    lookup = rig.server.receive()
    rig.forward(notification("notifications/cancelled", requestId=1))
    rig.server.answer(lookup, text("5"))
    assert rig.server.receive() == [second]
    rig.assert_history([["merge", "pending", None]])


def test_a_call_past_the_limit_on_waiting_calls_is_refused(rig):
    rig.forward(call("holder", "edit", account="a"))
    rig.client.send(*[call(id, "edit", account="a") for id in range(4097)])
    assert "4096 calls are waiting to be judged" in rig.client.receive()["error"]["message"]
    rig.exchange(call("ungated", "read"), text("done"))
