"""No race between check and act."""

from collections import Counter

import pytest

from stdio_rig import POLICY, call, notification, response, text, verdict_of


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


def test_a_lock_is_freed_on_cancellation(rig):
    rig.forward(call(1, "edit", account="a"))
    waiting = queue_behind(rig, 2)
    cancel = notification("notifications/cancelled", requestId=1)
    rig.forward(cancel)
    assert rig.server.receive() == waiting


def test_a_call_that_is_cancelled_while_it_waits_never_runs(rig):
    rig.forward(call(1, "edit", account="a"))
    queue_behind(rig, 2)
    rig.forward(notification("notifications/cancelled", requestId=2))
    rig.reply(1, text("done"))
    rig.forward(call(3, "edit", account="a"))


@pytest.mark.parametrize("ending", ["disconnect", "signal", "crash"])
def test_a_lock_binds_another_proxy_until_its_holder_ends(start, ending):
    holder, other = start(), start()
    holder.forward(call(1, "edit", account="a"))
    waiting = queue_behind(other, 1)
    endings = {
        "disconnect": holder.stop,
        "signal": holder.process.terminate,
        "crash": lambda: holder.server.write(b"crash\n"),
    }
    endings[ending]()
    assert other.server.receive() == waiting


def test_the_lock_of_a_killed_proxy_is_freed_by_its_timeout(start):
    holder = start(POLICY.replace("lock_timeout: 10m", "lock_timeout: 500ms"))
    holder.forward(call(1, "edit", account="a"))
    holder.close()
    start().forward(call(1, "edit", account="a"))


def test_a_task_holds_its_lock_until_it_ends(rig):
    rig.exchange(call(1, "edit", account="a"), {"task": {"taskId": "t", "status": "working"}})
    waiting = queue_behind(rig, 2)
    rig.server.send(response("poll", {"taskId": "t", "status": "cancelled"}))
    assert rig.server.receive() == waiting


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
