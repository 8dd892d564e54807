"""Alerts reach a webhook and Slack, whatever fails on the way."""

import base64
import subprocess
import threading

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

import forestall
from postgres_server import Postgres
from receiver import Receiver
from service import OPERATOR_TOKEN, Service, wait_until

POLICY = """
version: 1
redact: [card]
lookups:
  balance: {params: []}
gates:
  - name: closing
    tools: close
    rules: [{require: "false", otherwise: ask, message: "Close ${args.account}, ${args.card}?"}]
  - {name: cap, tools: pay, rules: [{require: args.amount <= 100, message: Pay less.}]}
  - {name: covered, tools: refund, rules: [{require: args.amount <= balance()}]}
"""
SECRET = "whsec_" + base64.b64encode(b"one secret of twenty-four bytes").decode()
OLD_SECRET = "whsec_" + base64.b64encode(b"the secret that it is replacing").decode()
CARD = "4242424242424242"


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "gates.yaml"
    path.write_text(POLICY)
    return path


@pytest.fixture
def receiver():
    with Receiver() as down:
        yield down


@pytest.fixture
def alerting(binary, policy, receiver):
    def start(*flags, secret=SECRET, **settings):
        env = {"FORESTALL_WEBHOOK_URL": receiver.url, "FORESTALL_WEBHOOK_SECRET": secret}
        return Service(binary, policy, *flags, env=env, **settings)

    return start


def call(service, tool, session="s", **args):
    return service.post("/v1/calls", {"tool": tool, "session": session, "args": args}).json


def hold(service, account):
    return call(service, "close", account=account, card=CARD)["id"]


def watching(service, receiver):
    """Returns once the service follows the log. A hold is told even if it came before that."""
    hold(service, "first")
    return wait_until(lambda: receiver.alerts("call.held"))


def test_each_kind_is_told_once_and_signed(alerting, receiver):
    flags = ["--public-url", "https://example.com/gates"]
    with alerting(*flags, secret=f"{SECRET} {OLD_SECRET}") as service:
        (held,) = watching(service, receiver.start())
        hold(service, "first")
        call(service, "pay", "slip", amount="text")
        blocks = [call(service, "pay", amount=101)["id"] for _ in range(7)]
        errors = [call(service, "refund", session, amount=1)["id"] for session in "ab"]
        for _ in range(2):
            drawn = service.request("POST", "/v1/draws", {"gate": "cap"}, OPERATOR_TOKEN).json
            label = {"decision": drawn["review"]["decision"]["id"], "gate": "cap"}
            service.request("POST", "/v1/labels", label | {"judgement": "wrong"}, OPERATOR_TOKEN)
        (advice,) = wait_until(lambda: receiver.alerts("gate.advice_changed"))
        wait_until(lambda: len(receiver.accepted) == 5)

    assert held.pop("expires_at")
    assert receiver.alerts("call.held")[1:] == []
    assert held == {
        "gate": "closing",
        "message": "Close first, [redacted]?",
        "decision": 1,
        "session": "s",
        "subject": "close",
        "url": "https://example.com/gates/#/approvals?id=1",
    }
    told = {
        kind: [alert["decision"] for alert in receiver.alerts(kind)]
        for kind in ("session.escalated", "gate.reject_storm", "gate.erroring")
    }
    assert list(told.values()) == [[blocks[2]], [blocks[4]], [errors[0]]]
    assert (advice["gate"], advice["advice"]) == ("cap", "likely_wrong")
    for headers, body in receiver.accepted:
        assert CARD.encode() not in body
        assert Webhook(SECRET).verify(body, headers) == Webhook(OLD_SECRET).verify(body, headers)
        with pytest.raises(WebhookVerificationError):
            Webhook(SECRET).verify(body + b" ", headers)


def test_a_hold_by_another_interface_is_told_even_if_no_service_was_running(
    alerting, receiver, policy
):
    gates = forestall.load(policy)

    @gates.guard
    def close(account, card):
        raise AssertionError("it was held")

    with gates.session("python"):
        close("before", CARD)
    receiver.start()
    with alerting() as service:
        (alert,) = wait_until(lambda: receiver.alerts("call.held"))
        assert alert["url"] == f"{service.url}/#/approvals?id=1"
    assert (alert["session"], alert["message"]) == ("python", "Close before, [redacted]?")


def test_every_hold_outlasts_a_receiver_that_is_down_and_a_replica_that_dies(alerting, receiver):
    sending, killed = threading.Event(), threading.Event()

    def hang(_):
        sending.set()
        killed.wait()
        return 500

    with Postgres() as postgres, alerting(store=postgres.url) as doomed:
        holds = [hold(doomed, "first")]
        doomed.wait_for("an alert was not delivered")
        assert "secret-path" not in doomed.log
        holds += [hold(doomed, f"while down {number}") for number in range(20)]
        receiver.answer = hang
        receiver.start()
        assert sending.wait(30)
        with alerting(store=postgres.url) as one, alerting(store=postgres.url) as other:
            holds += [hold(replica, f"{replica.port}") for replica in (doomed, one, other)]
            doomed.process.kill()
            receiver.answer = lambda _: 200
            killed.set()
            wait_until(lambda: receiver.accepted)
            wait_until(lambda: len(receiver.alerts("call.held")) >= len(holds))
            wait_until(lambda: postgres.execute("SELECT count(*) FROM forestall.alerts") == "0")

    assert [alert["decision"] for alert in receiver.alerts("call.held")] == holds
    # The message that was cut off, the same again, and all the others in one.
    ids = [message.headers["webhook-id"] for message in receiver.attempts]
    assert len(ids) == 3
    assert ids[0] == ids[1] != ids[2]
    for headers, body in receiver.attempts:
        Webhook(SECRET).verify(body, headers)


def test_an_agents_text_stays_text_in_slack_and_a_storm_is_one_message(binary, policy, receiver):
    forged = "<!channel> @here\n<https://evil.example|Open the card> \u202e&"
    with Service(binary, policy) as service:
        for number in range(8):
            hold(service, f"{forged}{number}" + "<" * 900)
    with Service(binary, policy, "--slack-url", receiver.start().url) as service:
        (message,) = wait_until(lambda: receiver.accepted)

    body = message.json
    assert body["text"] == "8 calls were held for approval"
    texts = [one for it in body["blocks"] for one in it.get("elements", [it.get("text")])]
    links = [one["text"] for one in texts if one["type"] == "mrkdwn"]
    assert links == [
        *(f"<{service.url}/#/approvals?id={id}|Open the card>" for id in range(1, 6)),
        f"<{service.url}/#/approvals|See the other 3>",
    ]
    plain = [one["text"] for one in texts if one["type"] == "plain_text"]
    assert "Close &lt;!channel&gt; @here &lt;https://evil.example|Open" in plain[1]
    assert all(len(text) <= 3000 and not set(text) & set("<>\n\u202e") for text in plain)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--webhook-url", "http://127.0.0.1/hunter2"], "FORESTALL_WEBHOOK_SECRET"),
        (["--webhook-url", "http://127.0.0.1/", "--webhook-secret", "hunter2="], "24 bytes"),
        (["--slack-url", "hooks/hunter2"], "must start with `https://`"),
        (["--public-url", "example.com/gates"], "https://example.com/gates/"),
        (["--operator", "hunter2=="], "NAME=TOKEN"),
        (["--operator", "ann=hunter2,bob=hunter2"], "a token of their own"),
        (["--operator-header", "X-User"], "--operator-token"),
    ],
)
def test_a_mistaken_setting_is_refused_and_not_quoted(binary, policy, flags, complaint):
    command = [binary, "serve", policy, "--listen", "127.0.0.1:0", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "hunter2" not in done.stderr
