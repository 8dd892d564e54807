"""Asking a person: an approval lets one exact call through, once."""

import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import forestall
from postgres_server import Postgres
from service import PATIENCE, Service, wait_until

POLICY = """
version: 1
lookups:
  account: {params: [id], snapshot: "state[id]"}
gates:
  - name: large_refund
    tools: refund
    rules:
      - require: args.amount <= 100
        otherwise: ask
        message: ${args.amount} is over 100.
      - require: "!account(args.id).flagged"
        otherwise: ask
        message: The account is flagged.
  - name: covered_refund
    tools: refund
    rules:
      - require: args.amount <= account(args.id).balance
        message: The balance is too low.
"""
ARGS = {"id": "A", "amount": 500}
ACCOUNT = {"balance": 1000, "flagged": False}
STORE_FAILED = "no approval can be requested or used, because the store failed. It may be tried"
ECHO_SERVER = """
import json, sys
request = json.loads(sys.stdin.readline() or sys.exit())
result = {"content": [{"type": "text", "text": "Refunded."}]}
if "inputResponses" not in request["params"]:
    result = {"resultType": "input_required"}
print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}))
"""


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "gates.yaml"
    path.write_text(POLICY)
    return path


def edit(policy, old, new):
    draft = policy.with_suffix(".draft")
    draft.write_text(policy.read_text().replace(old, new))
    draft.replace(policy)


def refund(service, account=None, **fields):
    fact = {"lookup": "account", "args": ["A"], "value": ACCOUNT | (account or {})}
    call = {"tool": "refund", "args": ARGS, "session": "s", "context": {"user": "ada"}}
    reply = service.post("/v1/calls", call | {"facts": [fact]} | fields)
    assert reply.status == 200, reply.text
    return reply.json


def waiting(service):
    return [request["decision"]["id"] for request in service.get("/v1/approvals").json["approvals"]]


def answer(service, decision, approve=True, **fields):
    body = {"decision": decision, "approve": approve, **fields}
    return service.request("POST", "/v1/approvals", body, service.operator_token)


def approve_a_refund(service):
    held = refund(service)
    assert held["verdict"] == "hold"
    assert answer(service, held["id"]).json == {"recorded": True}
    return held["id"]


def run(*command, input=""):
    return subprocess.run(
        command, input=input, capture_output=True, text=True, timeout=PATIENCE, check=False
    )


def test_an_approval_is_used_once(service):
    held = refund(service)
    assert (held["verdict"], held["gate"]) == ("hold", "large_refund")
    assert held["message"] == (
        "500 is over 100. The call was not carried out: approval by a person is pending. "
        "Once it is given, repeat the call with the same arguments."
    )
    assert waiting(service) == [held["id"]]
    assert answer(service, held["id"]).status == 200
    assert waiting(service) == []
    assert refund(service, args=dict(reversed(ARGS.items())))["verdict"] == "allow"

    again = answer(service, held["id"])
    assert again.status == 409
    assert again.json["error"] == (
        "decision 1 is not waiting for approval: it was answered, has lapsed, "
        "or asked on another machine or not at all. "
        "Of a call that was held more than once, only the first hold's id is answered; "
        "`GET /v1/approvals` lists it"
    )
    assert refund(service)["verdict"] == "hold"


def race(*replicas):
    def twenty_verdicts():
        with ThreadPoolExecutor(20) as pool:
            decisions = list(pool.map(refund, replicas * (20 // len(replicas))))
        assert [decision["errors"] for decision in decisions] == [[]] * 20
        return sorted(decision["verdict"] for decision in decisions)

    assert twenty_verdicts() == ["hold"] * 20
    for _ in range(3):
        [request] = waiting(replicas[0])
        assert answer(replicas[-1], request).status == 200
        assert twenty_verdicts() == ["allow"] + ["hold"] * 19


def test_racing_calls_ask_once_and_one_of_them_passes(service):
    race(service)


def test_racing_calls_on_two_replicas_ask_once_and_one_of_them_passes(binary, policy):
    with (
        Postgres() as postgres,
        Service(binary, policy, store=postgres.url) as one,
        Service(binary, policy, store=postgres.url) as other,
    ):
        race(one, other)


@pytest.mark.parametrize(
    "change",
    [
        {"args": ARGS | {"amount": 499}},
        {"args": ARGS | {"to": "bob"}},
        {"session": "another"},
        {"context": {"user": "bob"}},
    ],
)
def test_an_approval_covers_no_other_call(service, change):
    approve_a_refund(service)
    assert refund(service, **change)["verdict"] == "hold"
    assert refund(service)["verdict"] == "allow"


def test_an_approved_call_is_rejected_once_another_gate_objects(service):
    approve_a_refund(service)
    retry = refund(service, {"balance": 10})
    assert (retry["verdict"], retry["gate"]) == ("reject", "covered_refund")


def test_an_approved_call_is_held_once_another_rule_asks(service):
    approve_a_refund(service)
    retry = refund(service, {"flagged": True})
    assert retry["verdict"] == "hold"
    assert retry["message"].startswith("The account is flagged. The call was not")
    assert answer(service, retry["id"]).status == 200
    assert refund(service, {"flagged": True})["verdict"] == "allow"
    assert refund(service)["verdict"] == "hold"


def test_a_request_expires(service, policy):
    edit(policy, "version: 1", "version: 1\napproval_timeout: 1s")
    held = refund(service)
    wait_until(lambda: not waiting(service))
    assert answer(service, held["id"]).status == 409
    retry = refund(service)
    assert (retry["verdict"], waiting(service)) == ("hold", [retry["id"]])


def test_an_approval_expires(service, policy):
    edit(policy, "version: 1", "version: 1\napproval_timeout: 2s")
    approve_a_refund(service)
    time.sleep(2.1)
    assert refund(service)["verdict"] == "hold"


def test_a_refusal_rejects_the_retry_with_its_note(service):
    assert answer(service, refund(service)["id"], False, note="Offer credit.").status == 200
    retry = refund(service)
    assert retry["verdict"] == "reject"
    assert retry["message"] == (
        "500 is over 100. Approval was not given, so do not repeat the call. Offer credit."
    )
    assert waiting(service) == []
    assert refund(service, args=ARGS | {"amount": 100})["verdict"] == "allow"


def test_nobody_is_asked_about_a_call_with_no_session(service):
    decision = refund(service, session=None)
    assert (decision["verdict"], waiting(service)) == ("reject", [])
    assert "nobody can be asked, because the call has no session" in decision["message"]
    assert [error["cause"] for error in decision["errors"]] == ["outside"]


def test_a_later_rejection_beats_a_hold(service):
    decision = refund(service, {"balance": 10})
    assert (decision["verdict"], decision["message"]) == ("reject", "The balance is too low.")
    assert waiting(service) == []


def test_holds_neither_count_toward_the_cap_nor_reset_it(service):
    verdicts = [refund(service, {"balance": it})["verdict"] for it in [0, *[1000] * 4, 0, 0]]
    assert verdicts == ["reject", *["hold"] * 4, "reject", "escalate"]


def test_a_gate_in_warn_mode_only_warns(service, policy):
    edit(policy, "version: 1", "version: 1\nmode: warn")
    assert (refund(service)["verdict"], waiting(service)) == ("warn", [])


def test_an_edited_gate_voids_its_approvals(service, policy):
    approve_a_refund(service)
    edit(policy, "<= 100", "<= 50")
    retry = refund(service)
    assert (retry["verdict"], waiting(service)) == ("hold", [retry["id"]])


@pytest.mark.parametrize(
    "damage",
    [
        "ALTER TABLE approvals RENAME TO lost",
        "CREATE TRIGGER full BEFORE UPDATE ON approvals BEGIN SELECT raise(ABORT, 'full'); END",
    ],
    ids=["reading", "spending"],
)
def test_a_failing_store_lets_nothing_through(service, store, damage):
    approve_a_refund(service)
    with closing(sqlite3.connect(store)) as database:
        database.executescript(damage)
    retry = refund(service)
    assert (retry["verdict"], retry["id"]) == ("reject", None)
    assert STORE_FAILED in retry["message"]
    assert "store" in retry["errors"][0]["message"]


def test_a_request_that_cannot_be_stored_is_not_called_pending(service, store):
    assert refund(service, session="another")["verdict"] == "hold"
    with closing(sqlite3.connect(store)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON approvals BEGIN SELECT raise(ABORT, 'full'); END"
        )
    decision = refund(service)
    assert decision["verdict"] == "reject"
    assert STORE_FAILED in decision["message"]


def test_the_id_of_a_held_retry_points_to_the_first_hold(service):
    first, retry = refund(service), refund(service)
    reply = answer(service, retry["id"])
    assert (reply.status, waiting(service)) == (409, [first["id"]])
    assert "only the first hold's id is answered" in reply.json["error"]


@pytest.mark.parametrize(("flagged", "rules"), [(True, [1, 2]), (False, [1])])
def test_an_approved_call_shows_the_rules_that_were_waived(binary, service, store, flagged, rules):
    assert answer(service, refund(service, {"flagged": True})["id"]).status == 200
    allowed = refund(service, {"flagged": flagged})["id"]
    approved = service.get(f"/v1/decisions/{allowed}").json["approved"]
    assert [(it["gate"], it["rule"]) for it in approved] == [("large_refund", it) for it in rules]
    explained = run(binary, "explain", str(allowed), "--store", store).stdout
    assert "(enforce) passed with approval\n    rule 1 was waived by a person" in explained
    assert "covered_refund (enforce) passed\n" in explained


def test_a_case_from_a_call_that_needed_approval_expects_a_hold(binary, policy, service):
    approve_a_refund(service)
    decisions = [refund(service, {"flagged": True}), refund(service), refund(service, session=None)]
    assert answer(service, refund(service)["id"], False).status == 200
    decisions += [refund(service) for _ in range(3)]
    verdicts = [decision["verdict"] for decision in decisions]
    assert verdicts == ["hold", "allow", "reject", "reject", "reject", "escalate"]
    cases = policy.with_name("cases.yaml")
    for decision in decisions:
        cases.write_text(service.get(f"/v1/decisions/{decision['id']}/case").json["yaml"])
        assert '"verdict":"hold"' in cases.read_text()
        tested = run(binary, "test", policy, cases)
        assert tested.returncode == 0, tested.stdout


def test_the_agent_cannot_approve(service):
    held = refund(service)
    body = {"decision": held["id"], "approve": True}
    assert service.post("/v1/approvals", body).status == 403
    assert service.request("POST", "/v1/approvals", body).status == 401
    assert service.request("GET", "/v1/approvals", None, service.agent_token).status == 403
    assert refund(service)["verdict"] == "hold"


def test_an_approval_in_the_proxy_lasts_until_the_calls_last_leg(binary, policy, service):
    state = policy.with_name("state.json")
    state.write_text(json.dumps({"A": ACCOUNT}))
    flags = ["--session", "s", "--state", state]
    proxy = [binary, "proxy", policy, *flags, "--", sys.executable, "-c", ECHO_SERVER]

    def attempt(**more):
        params = {"name": "refund", "arguments": ARGS, **more}
        call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        return run(*proxy, input=call + "\n").stdout

    assert "approval by a person is pending" in attempt()
    assert answer(service, *waiting(service)).status == 200
    assert "input_required" in attempt()
    assert "Refunded." in attempt(inputResponses={})
    assert "approval by a person is pending" in attempt(inputResponses={})


def test_a_call_held_in_python_is_approved_through_the_service(policy, service):
    gates = forestall.load(policy, lookups={"account": lambda _: ACCOUNT})
    guarded = gates.guard(lambda id, amount: "Refunded.", name="refund")
    with gates.session("s"):
        held = guarded(**ARGS)
        assert (held.verdict, held.allowed) == ("hold", False)
        assert answer(service, held.id).status == 200
        assert guarded(**ARGS) == "Refunded."
        assert guarded(**ARGS).verdict == "hold"


@pytest.mark.parametrize("limit", ["100", "200"])
def test_answered_calls_do_not_flip_in_a_replay(binary, policy, service, store, limit):
    approve_a_refund(service)
    assert refund(service)["verdict"] == "allow"
    assert answer(service, refund(service)["id"], False).status == 200
    assert refund(service)["verdict"] == "reject"
    edit(policy, "<= 100", f"<= {limit}")
    replay = run(binary, "replay", policy, "--store", store)
    assert "0 would flip, 0 cannot be judged" in replay.stdout, replay.stderr


def test_a_wrong_decision_is_a_case_that_fails_until_the_policy_is_fixed(binary, policy, service):
    held, cases = refund(service), policy.with_name("cases.yaml")

    def download_and_test():
        cases.write_text(service.get(f"/v1/decisions/{held['id']}/case").json["yaml"])
        return run(binary, "test", policy, cases)

    assert download_and_test().returncode == 0
    label = {"decision": held["id"], "gate": "large_refund", "judgement": "wrong"}
    assert service.request("POST", "/v1/labels", label, service.operator_token).status == 200
    failed = download_and_test()
    assert failed.returncode != 0
    assert "decision 1" in failed.stdout
    edit(policy, "<= 100", "<= 500")
    assert download_and_test().returncode == 0
