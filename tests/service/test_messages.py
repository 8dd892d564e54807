"""The conversation, confirmations and finishes over HTTP."""

import pytest

POLICY = """
version: 1
gates:
  - name: known
    tools: mail
    rules:
      - require: user_said(args.to)
      - {require: "false", otherwise: confirm, message: "Mail ${args.to}?"}
  - {name: done, event: finish, rules: [{require: "called('mail')", message: Mail first.}]}
"""
MAIL = {"session": "s", "tool": "mail", "args": {"to": "ann@example.com"}}
SAID = {"conversation": [{"role": "user", "text": "To ann@example.com"}]}


@pytest.fixture
def policy(policy):
    policy.write_text(POLICY)
    return policy


def test_a_call_is_known_then_confirmed_and_then_the_agent_may_finish(service):
    def finish():
        return service.post("/v1/finishes", {"session": "s", "reply": "Sent."}).json

    assert finish()["message"] == "[Forestall] Mail first."
    assert service.post("/v1/calls", MAIL).json["errors"][0]["cause"] == "outside"

    held = service.post("/v1/calls", MAIL | SAID | {"confirmation": {"key": "k"}}).json
    assert (held["verdict"], held["prompt"]) == ("hold", "Mail ann@example.com?")
    yes = {"confirmation": {"key": "k", "answer": True}}
    allowed = service.post("/v1/calls", MAIL | SAID | yes).json
    service.post("/v1/results", {"session": "s", "call_id": allowed["call_id"]})
    assert finish()["verdict"] == "allow"


@pytest.mark.parametrize(
    "message", [{"role": "system", "text": ""}, {"role": "user", "text": "", "at": "soon"}, "Hi"]
)
def test_a_bad_message_is_refused_with_its_place(service, message):
    reply = service.post("/v1/calls", MAIL | {"conversation": [message]})
    assert reply.status == 422
    assert "conversation[0]" in reply.text
