"""Decisions over HTTP: both gates, results, locks, repeats and the log."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from service import Service


def ok(reply):
    assert reply.status == 200, reply.text
    return reply.json


def decide(service, tool, args=None, **fields):
    call = {"tool": tool, "args": args or {}, "session": "s", **fields}
    return ok(service.post("/v1/calls", call))


def report(service, call_id, **fields):
    body = {"call_id": call_id, "session": "s", **fields}
    return ok(service.post("/v1/results", body))["recorded"]


def emit(service, **fields):
    return ok(service.post("/v1/statuses", {"agent": "analyst", "run": "r", **fields}))


def assert_history(service, expected):
    assert decide(service, "show_history", {"expected": expected})["message"].startswith("true")


def log(service, query=""):
    return ok(service.get(f"/v1/decisions?{query}"))["decisions"]


def at_once(action, times=20):
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(lambda _: action(), range(times)))


def test_rejections_teach_and_the_third_escalates(service):
    answers = [decide(service, "pay", {"amount": amount}) for amount in (101, 102, 103, 100)]
    assert [one["verdict"] for one in answers] == ["reject", "reject", "escalate", "allow"]
    assert answers[0]["gate"] == "payment_cap"
    assert answers[0]["message"] == "101 is over 100. Pay less."


def test_rules_read_the_hosts_facts_and_context(service):
    facts = [{"lookup": "balance", "args": ["ada"], "value": 50}]

    def refund(user, amount):
        args = {"account": "ada", "amount": amount}
        return decide(service, "refund", args, context={"user": user}, facts=facts)

    assert refund("bob", 1)["message"] == "bob does not own ada."
    assert refund("ada", 51)["message"] == "The balance is 50."
    allowed = refund("ada", 50)
    assert (allowed["verdict"], allowed["errors"]) == ("allow", [])


def test_a_missing_fact_blocks_loudly(service):
    answer = decide(service, "refund", {"account": "a", "amount": 1}, context={"user": "a"})
    assert (answer["verdict"], answer["errors"][0]["cause"]) == ("reject", "outside")
    assert "balance" in answer["errors"][0]["message"]
    assert [one["id"] for one in log(service, "errors=true")] == [answer["id"]]


def test_history_needs_a_session(service):
    answer = decide(service, "show_history", session=None)
    assert "the request has no `session`" in answer["errors"][0]["message"]


def test_5_and_5_point_0_are_one_number(service):
    facts = [{"lookup": "balance", "args": [5.0], "value": 1}]
    fields = {"context": {"user": 5.0}, "facts": facts, "call_id": "c"}
    first = decide(service, "refund", {"account": 5, "amount": 2}, **fields)
    assert first["message"] == "The balance is 1."
    assert decide(service, "refund", {"account": 5.0, "amount": 2.0}, **fields)["repeated"]


@pytest.mark.parametrize(
    ("ending", "seen"),
    [
        ({"result": {"n": 1}}, [["read", "ok", {"n": 1}]]),
        ({"result": '{"n": 1}'}, [["read", "ok", {"n": 1}]]),
        ({"result": "gone", "ok": False}, [["read", "failed", "gone"]]),
        ({"no_result": "unknown"}, [["read", "pending", None]]),
        ({"no_result": "not_run"}, []),
    ],
)
def test_a_result_enters_the_history(service, ending, seen):
    call_id = decide(service, "read")["call_id"]
    assert_history(service, [["read", "pending", None]])
    assert report(service, call_id, **ending)
    assert_history(service, seen)


def test_only_the_first_result_of_a_known_call_counts(service):
    decide(service, "read", call_id="c")
    assert not report(service, "c", session="another")
    assert report(service, "c", result=1)
    assert not report(service, "c", result=2)
    assert not report(service, "c", no_result="not_run")
    assert_history(service, [["read", "ok", 1]])


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [({}, "reject"), ({"no_result": "not_run"}, "allow")],
)
def test_a_lock_is_held_until_the_result_even_through_repeats(service, ending, verdict):
    at_once(lambda: decide(service, "edit", {"account": 5}, call_id="first"))
    with ThreadPoolExecutor() as pool:
        second = pool.submit(decide, service, "edit", {"account": 5.0})
        assert decide(service, "edit", {"account": 6})["verdict"] == "allow"
        with pytest.raises(TimeoutError):
            second.result(timeout=0.3)
        report(service, "first", **ending)
        assert second.result()["verdict"] == verdict


def renew(service, call_id):
    return ok(service.post("/v1/renewals", {"call_id": call_id, "session": "s"}))["locked_until"]


def test_a_lock_is_renewed_until_its_call_ends(service):
    first = decide(service, "edit", {"account": 5}, call_id="c")["locked_until"]
    assert datetime.fromisoformat(renew(service, "c")) > datetime.fromisoformat(first)
    report(service, "c")
    assert renew(service, "c") is None
    assert "locked_until" not in decide(service, "pay", {"amount": 1})


def test_a_call_whose_outcome_is_unknown_lets_its_lock_lapse(binary, policy):
    policy.write_text(policy.read_text().replace("lock_timeout: 10m", "lock_timeout: 300ms"))
    with Service(binary, policy) as service:
        decide(service, "edit", {"account": 5}, call_id="c")
        assert report(service, "c", no_result="unknown")
        assert "may have run" in decide(service, "edit", {"account": 5})["message"]
        assert renew(service, "c") is None
        assert decide(service, "edit", {"account": 5})["verdict"] == "allow"


@pytest.mark.parametrize("tool", ["pay", "read"])
def test_a_result_loses_the_redacted_values_of_its_call(binary, policy, tool):
    policy.write_text(policy.read_text() + "redact: [card]\n")
    with Service(binary, policy) as service:
        decide(service, tool, {"amount": 1, "card": "4111111111111111"}, call_id="c")
    with Service(binary, policy) as restarted:
        report(restarted, "c", result="Refunded to 4111111111111111")
        assert_history(restarted, [[tool, "ok", "Refunded to [redacted]"]])


@pytest.mark.parametrize(
    ("tool", "args", "verdict"),
    [
        ("pay", {"amount": 101}, "reject"),
        ("pay", {"amount": 1}, "allow"),
        ("edit", {"account": "a"}, "allow"),
    ],
)
def test_a_repeated_call_is_counted_once(service, tool, args, verdict):
    answers = at_once(lambda: decide(service, tool, args, call_id="c"))
    assert {(one["verdict"], one["id"]) for one in answers} == {(verdict, answers[0]["id"])}
    assert sum(not one["repeated"] for one in answers) == 1
    assert len(log(service)) == 1
    assert_history(service, [[tool, "pending", None]] if verdict == "allow" else [])


def test_a_repeated_call_that_no_gate_covers_enters_the_history_once(service):
    answers = at_once(lambda: decide(service, "read", call_id="c"))
    assert sum(not one["repeated"] for one in answers) == 1
    assert_history(service, [["read", "pending", None]])
    assert "missing from the history" not in service.log


@pytest.mark.parametrize("first", ["pay", "read"])
@pytest.mark.parametrize("second", ["pay", "read"])
def test_a_call_id_names_one_call_of_its_session(service, first, second):
    decide(service, first, {"amount": 1}, call_id="c")
    call = {"tool": second, "args": {"amount": 2}, "session": "s", "call_id": "c"}
    reply = service.post("/v1/calls", call)
    assert (reply.status, reply.json) == (
        409,
        {
            "error": "this `call_id` was used for another call, "
            "or for one whose redacted arguments cannot be compared"
        },
    )
    assert not decide(service, "pay", {"amount": 2}, call_id="c", session="t")["repeated"]


def test_an_empty_call_id_is_none(service):
    calls = [decide(service, "pay", {"amount": 1}, call_id="") for _ in range(2)]
    statuses = [emit(service, status="DONE", call_id="") for _ in range(2)]
    assert len({one["id"] for one in calls + statuses}) == 4


def test_a_status_is_decided_and_routed(service):
    routes = [emit(service, status="DONE")["next"]["route"] for _ in range(3)]
    assert routes == ["retry", "retry", "failed"]
    routed = emit(service, output={"status": "ANALYSED"})
    assert routed["next"] == {"route": "next", "agents": ["engineer"]}
    assert emit(service)["reason"] == "NO_STATUS"


def test_a_repeated_status_is_counted_once(service):
    answers = at_once(lambda: emit(service, status="DONE", call_id="c"))
    assert {(one["verdict"], one["id"]) for one in answers} == {("reject", log(service)[0]["id"])}
    assert emit(service, status="DONE")["verdict"] == "reject"
    assert [one["repeated"] for one in answers].count(False) == 1
    other = {"agent": "analyst", "run": "r", "status": "OK", "call_id": "c"}
    assert "used for another status" in service.post("/v1/statuses", other).json["error"]


def test_statuses_need_a_registry(binary, policy):
    policy.write_text("version: 1\n")
    with Service(binary, policy) as service:
        reply = service.post("/v1/statuses", {"agent": "analyst"})
        assert reply.status == 409
        assert "no `--registry` was given" in reply.json["error"]
    with Service(binary, policy, "--registry", policy.with_name("registry.yaml")) as service:
        assert emit(service, status="DONE")["verdict"] == "reject"


def test_a_ralph_pipeline_routes_as_ralph_does(binary, policy):
    policy.write_text("version: 1\nstatus: {registry: {preset: ralph}}\n")
    policy.with_name("ralph.yml").write_text("hats: {analyst: {publishes: ['plan.*']}}")
    with Service(binary, policy) as service:
        assert emit(service, status="plan.done")["next"] == {"route": "next", "agents": ["ralph"]}
        assert emit(service, status="plan.b.done")["verdict"] == "reject"


def test_an_ending_is_recorded_for_a_known_session_or_run(service):
    decide(service, "pay", {"amount": 1})
    emit(service, status="DONE")
    for ended, recorded in [({"session": "s"}, True), ({"run": "r"}, True), ({"run": "s"}, False)]:
        assert ok(service.post("/v1/endings", {**ended, "success": True}))["recorded"] is recorded


def test_the_log_is_filtered_and_paged(service, binary):
    allowed = decide(service, "pay", {"amount": 1})["id"]
    rejected = decide(service, "pay", {"amount": 101}, session="t")["id"]
    status = emit(service, status="ANALYSED")["id"]
    for query, ids in {
        "": [status, rejected, allowed],
        "session=s": [allowed],
        "run=r": [status],
        "tool=pay": [rejected, allowed],
        "agent=analyst": [status],
        "gate=payment_cap&verdict=reject": [rejected],
        f"before={status}&limit=1": [rejected],
    }.items():
        assert [one["id"] for one in log(service, query)] == ids, query
    printed = subprocess.check_output([binary, "log", "--json"]).splitlines()
    assert ok(service.get(f"/v1/decisions/{rejected}")) in map(json.loads, printed)
