"""The three signals on a gate, and the advice that follows from them."""

import json
import subprocess

import pytest

from postgres_server import Postgres
from service import Service

POLICY = """
version: 1
status: {registry: registry.yaml}
gates:
  - {name: cap, tools: pay, rules: [{require: args.amount <= 100}]}
  - {name: watched, tools: send, mode: warn, rules: [{require: args.amount <= 100}]}
  - {name: tried, tools: lend, enforce_percent: 30, rules: [{require: args.amount <= 100}]}
"""


@pytest.fixture
def policy(policy):
    policy.write_text(POLICY)
    return policy


def ok(reply):
    assert reply.status == 200, reply.text
    return reply.json


def call(service, tool, session, amount=101):
    return ok(
        service.post("/v1/calls", {"tool": tool, "session": session, "args": {"amount": amount}})
    )


def fire(service, tool, times):
    return [call(service, tool, f"s{number}") for number in range(times)]


def end(service, success, **which):
    assert ok(service.post("/v1/endings", {**which, "success": success}))["recorded"]


def operate(service, path, **body):
    return service.request("POST", path, body, service.operator_token)


def draw(service, **only):
    drawn = ok(operate(service, "/v1/draws", **only))
    return drawn["gate"] and {"gate": drawn["gate"], "decision": drawn["review"]["decision"]["id"]}


def review(service, judgement, **only):
    drawn = draw(service, **only)
    assert ok(operate(service, "/v1/labels", **drawn, judgement=judgement))["sampled"]
    return drawn


def report(service, gate, query=""):
    return next(
        one for one in ok(service.get(f"/v1/report?{query}"))["gates"] if one["name"] == gate
    )


def present(counts):
    return {name: count for name, count in counts.items() if count}


def run(binary, *words):
    return subprocess.check_output([binary, "report", *words], text=True)


@pytest.mark.parametrize(
    ("amounts", "sequels"),
    [
        ([101, 100], {"corrected": 1}),
        ([101, 101], {"repeated": 1, "open": 1}),
        ([101, 102], {"varied": 1, "open": 1}),
        ([101, 101, 101], {"repeated": 1, "capped": 1}),
    ],
)
def test_what_followed_a_rejection(service, amounts, sequels):
    for amount in amounts:
        call(service, "pay", "s", amount)
        call(service, "pay", "another", 1)
    assert present(report(service, "cap")["next"]) == sequels


def test_an_agent_whose_session_ends_has_given_up(service):
    fire(service, "pay", 3)
    end(service, True, session="s0")
    end(service, False, session="s1")
    gate = report(service, "cap")
    assert present(gate["next"]) == {"gave_up": 2, "open": 1}
    assert gate["endings"] == {"sessions": 2, "ended_well": 1}
    assert sum(gate["fires_over_time"]) == 3


def test_the_queue_serves_the_least_certain_gate_and_settled_ones_last(service):
    fire(service, "pay", 4)
    fire(service, "send", 4)
    assert [review(service, "right")["gate"] for _ in range(2)] == ["cap", "watched"]
    fire(service, "send", 20)
    assert [review(service, "wrong")["gate"] for _ in range(3)] == ["watched"] * 3
    assert report(service, "watched")["advice"] == "likely_wrong"
    assert [review(service, "right")["gate"] for _ in range(4)] == ["cap"] * 3 + ["watched"]


def test_the_queue_never_skips_and_draws_each_objection_once(service):
    ids = [one["id"] for one in fire(service, "send", 30)]
    assert [draw(service)] * 5 == [draw(service) for _ in range(5)]
    drawn = [review(service, "unsure")["decision"] for _ in ids]
    assert sorted(drawn) == ids != drawn
    assert draw(service) is None
    assert report(service, "watched")["precision"] is None


def test_a_hand_picked_label_counts_only_once_it_is_drawn(service):
    for one in fire(service, "pay", 3):
        label = operate(service, "/v1/labels", decision=one["id"], gate="cap", judgement="wrong")
        assert not ok(label)["sampled"]
    gate = report(service, "cap")
    assert (present(gate["labels"]), gate["precision_ci"]) == ({"hand_picked": 3}, [0, 1])
    assert draw(service) is None
    assert present(report(service, "cap")["labels"]) == {"wrong": 3}


def test_labels_belong_to_a_version_which_outlives_a_change_of_mode(service, policy, binary):
    fire(service, "send", 1)
    review(service, "right")
    policy.write_text(POLICY.replace("mode: warn", "enforce_percent: 50"))
    assert report(service, "watched")["labels"]["right"] == 1
    policy.write_text(POLICY.replace("100", "99"))
    assert report(service, "watched")["labels"]["right"] == 0
    assert draw(service) is None
    assert "1 right" in run(binary)
    fire(service, "send", 1)
    assert "1 right" not in run(binary)


def test_enough_right_labels_make_a_gate_ready(service, policy, binary):
    fire(service, "send", 53)
    for left in range(53, 0, -1):
        gate = report(service, "watched")
        assert (gate["advice"], gate["reviews_needed"]) == ("keep_watching", left)
        assert ("One more review like" in gate["why"]) == (left == 1)
        review(service, "right")
    assert "watched: ready to enforce\n  53 of 53 sampled objections were right" in run(binary)
    assert "watched: keep watching" in run(binary, "--threshold", "0.99")
    assert json.loads(run(binary, policy, "--json")) == ok(service.get("/v1/report"))


def test_a_trial_is_stable_and_compares_its_groups(service, binary):
    verdicts = [one["verdict"] for one in fire(service, "lend", 200)]
    assert verdicts == [one["verdict"] for one in fire(service, "lend", 200)]
    enforced = verdicts.count("reject")
    assert 45 <= enforced <= 75
    for number, verdict in enumerate(verdicts):
        end(service, verdict == "warn", session=f"s{number}")
    for _ in range(53):
        review(service, "right")
    gate = report(service, "tried")
    assert gate["trial"]["enforced"] == {"sessions": enforced, "ended_well": 0}
    assert gate["trial"]["warned"] == {"sessions": 200 - enforced, "ended_well": 200 - enforced}
    assert gate["trial"]["ci"] == pytest.approx([-1, -0.93], abs=0.02)
    assert (gate["advice"], gate["flags"][0]["kind"]) == ("keep_watching", "trial_harm")
    assert "when warned: -100.0 percentage points in the share that ended well" in run(binary)


def test_a_trial_enforces_under_a_policy_that_warns(service, policy):
    policy.write_text(POLICY.replace("percent: 30", "percent: 100") + "mode: warn\n")
    assert [call(service, tool, "s")["verdict"] for tool in ("pay", "lend")] == ["warn", "reject"]


@pytest.mark.parametrize(
    ("gate", "advice"),
    [("wached", "did you mean `watched`?"), ("zzz", "`GET /v1/report` lists those that it has")],
)
def test_a_draw_from_an_unknown_gate_is_refused(service, gate, advice):
    reply = operate(service, "/v1/draws", gate=gate)
    assert (reply.status, reply.json["error"]) == (
        404,
        f"the policy has no gate `{gate}`; {advice}",
    )


def test_a_gate_that_is_off_stays_off_in_a_trial(service, policy):
    policy.write_text(POLICY.replace("enforce_percent: 30", "mode: 'off', enforce_percent: 100"))
    assert call(service, "lend", "s")["verdict"] == "allow"


def test_errors_silence_and_storms_are_flagged(service, policy, binary):
    for _ in range(5):
        call(service, "pay", "s")
    call(service, "send", "s", "many")
    printed = run(binary, policy)
    assert "Sessions in which it blocked 5 times or more: 1." in printed
    assert "It could not be evaluated in 1 of 1 decisions." in printed
    assert "No call has reached it." in printed


def test_the_status_gate_is_reviewed_like_any_other(service, policy, binary):
    for status in ("DONE", "DONE", "ANALYSED"):
        ok(service.post("/v1/statuses", {"agent": "analyst", "run": "r", "status": status}))
    end(service, True, run="r")
    assert [review(service, "wrong")["gate"] for _ in range(2)] == ["status"] * 2
    gate = report(service, "status")
    assert present(gate["next"]) == {"repeated": 1, "corrected": 1}
    assert gate["endings"] == {"sessions": 1, "ended_well": 1}
    assert "status: likely wrong" in run(binary, policy)


def test_a_timeline_holds_the_calls_that_no_gate_covers(service):
    tools = ["read", "pay", "read", "send"]
    ids = [call(service, tool, "s")["id"] for tool in tools]
    assert [one["tool"] for one in ok(service.get("/v1/timeline?session=s"))["events"]] == tools
    assert [one["id"] for one in ok(service.get(f"/v1/decisions/{ids[1]}/review"))["around"]] == ids


def test_only_the_operator_reviews(service):
    label = {"decision": call(service, "pay", "s")["id"], "gate": "cap", "judgement": "wrong"}
    for token, status in [(service.agent_token, 403), (None, 401)]:
        for path in ("/v1/report", "/v1/timeline?session=s", "/v1/decisions/1/review"):
            assert service.request("GET", path, None, token).status == status
        for path, body in [("/v1/draws", {}), ("/v1/labels", label)]:
            assert service.request("POST", path, body, token).status == status
    assert not present(report(service, "cap")["labels"])


def test_bad_input_is_refused(service):
    label = {"decision": call(service, "pay", "s", 1)["id"], "gate": "cap", "judgement": "wrong"}
    assert "did not object in decision" in operate(service, "/v1/labels", **label).text
    assert "limit of 4000 bytes" in operate(service, "/v1/labels", **label, note="x" * 4001).text
    assert "must be above 0 and below 1" in service.get("/v1/report?threshold=90").text


@pytest.mark.parametrize(
    "scenario",
    [
        test_an_agent_whose_session_ends_has_given_up,
        test_the_queue_serves_the_least_certain_gate_and_settled_ones_last,
        test_a_hand_picked_label_counts_only_once_it_is_drawn,
        test_a_timeline_holds_the_calls_that_no_gate_covers,
    ],
)
def test_postgresql_gives_the_same_answers(binary, policy, scenario):
    with (
        Postgres() as postgres,
        Service(binary, policy, store=postgres.url) as service,
    ):
        scenario(service)
