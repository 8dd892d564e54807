"""Who answered a held call, as the API and the commands tell it."""

import json
import subprocess

import pytest

from service import AGENT_TOKEN, OPERATOR_TOKEN, Service

POLICY = """
version: 1
gates:
  - {name: trial, tools: close, mode: warn, rules: [{require: "false", message: Unusual.}]}
  - {name: closing, tools: close, rules: [{require: "false", otherwise: ask, message: "Close it?"}]}
"""


@pytest.fixture
def service(binary, tmp_path):
    policy = tmp_path / "gates.yaml"
    policy.write_text(POLICY)
    env = {"FORESTALL_OPERATORS": "Ann Lee=ann-token==, bob=bob-token"}
    with Service(binary, policy, "--operator-header", "X-User", env=env) as running:
        yield running


def close(service, session="s"):
    body = {"tool": "close", "session": session, "args": {"account": "4NQLHD"}}
    return service.post("/v1/calls", body).json["id"]


@pytest.mark.parametrize(
    ("token", "header", "expected"),
    [
        ("ann-token==", None, {"name": "Ann Lee"}),
        ("bob-token", "ann", {"name": "bob"}),
        (OPERATOR_TOKEN, "kim@example.com", {"name": "kim@example.com"}),
        (OPERATOR_TOKEN, None, {"name": None}),
        (AGENT_TOKEN, "ann", 403),
        (None, "ann", 401),
    ],
)
def test_a_header_names_only_the_holder_of_the_shared_token(service, token, header, expected):
    reply = service.request("GET", "/v1/operator", None, token, header and {"X-User": header})
    assert (reply.json if reply.status == 200 else reply.status) == expected


def test_the_log_tells_each_objection_and_each_answer(service, binary):
    def run(*words):
        return subprocess.check_output([binary, *words], text=True)

    answer = {"decision": close(service), "approve": True, "note": "She rang."}
    service.request("POST", "/v1/approvals", answer, "bob-token")
    close(service), close(service), close(service, "other")
    service.post("/v1/calls", {"tool": "read", "session": "reader", "args": {"id": "4NQLHD"}})

    lines = [json.loads(line) for line in run("log", "--search", "4nq", "--json").splitlines()]
    assert (lines[0]["id"], lines[0]["session"]) == (None, "reader")
    requests = [
        [(it["decision"], it["state"]) for it in one["approval_requests"]] for one in lines[1:]
    ]
    assert requests == [
        [(1, "used")],
        [(1, "used")],
        [(1, "used"), (3, "waiting")],
        [(4, "waiting")],
    ]
    text = run("log", "--search", "4NQLHD")
    for words in ("ungated  read", "trial: Unusual.", "closing: Close it?\n", "approved by bob at"):
        assert words in text
    assert "She rang. (decision 1)" in run("explain", "3")
