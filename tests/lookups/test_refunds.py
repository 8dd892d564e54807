"""A refund on one MCP server is decided on records from a second, and from a GraphQL server."""

import json
import os
import re
import subprocess
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import forestall
from lookup_rig import is_running, listening, pids, script
from service import Service

POLICY = """
version: 1
max_rejections: 10
lookups:
  customer:
    params: [id]
    tool: get_customer
    not_found: not found
    timeout: 1m
    server: SERVER
  order:
    params: [id]
    http:
      url: ${SHOP_API}/graphql
      body:
        query: "query ($id: ID!) { order(id: $id) {id} again: order(id: $id) { status } }"
        variables: {id: "{id}"}
    select: result.data.again
    timeout: 1m
gates:
  - name: refunds
    tools: refund
    rules:
      - require: customer(args.customer) != null
        message: No such customer.
      - require: customer(args.customer).standing == 'good'
        message: The customer's standing is ${customer(args.customer).standing}.
      - require: order(args.order).status == 'paid'
        message: The order is ${order(args.order).status}.
"""
REFUNDS = [
    {"customer": "bob", "order": "o1"},
    {"customer": "ada", "order": "o2"},
    {"customer": "eve", "order": "o1"},
    {"customer": "ada", "order": "o1"},
]
MESSAGES = ["The customer's standing is fraud.", "The order is refunded.", "No such customer."]


@pytest.fixture
def policy(tmp_path, shop_api, monkeypatch):
    monkeypatch.setenv("SHOP_API", shop_api)
    path = tmp_path / "gates.yaml"
    path.write_text(POLICY.replace("SERVER", json.dumps({"command": script("crm")})))
    return str(path)


def assert_stopped(folder, starts=1):
    assert [is_running(pid) for pid in pids(folder / "crm.pids")] == [False] * starts


async def refund_through(client, folder):
    async with client:
        meta = {"example/token": "the caller's"}
        results = [await client.call_tool("refund", args, meta=meta) for args in REFUNDS]
    assert [result.content[0].text for result in results] == [*MESSAGES, "refunded"]
    assert [result.is_error for result in results] == [True, True, True, False]
    assert (folder / "refunds").read_text() == "ada o1\n"


@pytest.mark.anyio
async def test_through_the_stdio_proxy(binary, policy, tmp_path):
    args = ["proxy", policy, "--", *script("payments")]
    proxy = StdioServerParameters(command=binary, args=args, env=dict(os.environ), cwd=tmp_path)
    await refund_through(Client(proxy), tmp_path)
    assert_stopped(tmp_path)


@pytest.mark.anyio
async def test_through_the_http_proxy_which_keeps_the_callers_headers_from_the_other_server(
    binary, policy, tmp_path
):
    with (
        listening(tmp_path, "payments", "http") as payments,
        listening(tmp_path, "crm", "handshake", "sse") as crm,
    ):
        Path(policy).write_text(POLICY.replace("SERVER", json.dumps({"url": f"{crm}/mcp"})))
        addresses = ["--listen", "127.0.0.1:0", "--upstream", f"{payments}/mcp"]
        command = [binary, "proxy", policy, *addresses]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
            try:
                found = (re.search(r"listening on (http\S+)", line) for line in proxy.stderr)
                url = next(filter(None, found))[1]
                async with httpx2.AsyncClient(headers={"Authorization": "Bearer caller"}) as http:
                    client = Client(streamable_http_client(url, http_client=http))
                    await refund_through(client, tmp_path)
            finally:
                proxy.terminate()
    requests = (tmp_path / "crm.requests").read_text()
    assert "caller" not in requests
    assert json.loads(requests.splitlines()[-1])["method"] == "DELETE"


def test_from_the_service(binary, policy, tmp_path):
    with Service(binary, policy) as service:
        calls = [{"session": str(n), "tool": "refund", "args": it} for n, it in enumerate(REFUNDS)]
        decisions = [service.post("/v1/calls", call).json for call in calls]
        service.process.terminate()
        service.process.wait()
    assert [decision["message"] for decision in decisions] == [*MESSAGES, None]
    assert_stopped(tmp_path)


def test_from_check(binary, policy, tmp_path):
    calls = "\n".join(json.dumps({"tool": "refund", "args": args}) for args in REFUNDS)
    command = [binary, "check", policy, "--json"]
    lines = subprocess.run(command, input=calls, stdout=subprocess.PIPE, text=True).stdout
    assert [json.loads(line)["message"] for line in lines.splitlines()] == [*MESSAGES, None]
    assert_stopped(tmp_path)


def test_from_the_hook(binary, policy, tmp_path):
    def reason(args):
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "refund"}
        payload = json.dumps(event | {"tool_input": args})
        command = [binary, "hook", policy, "--agent", "claude"]
        answer = json.loads(subprocess.check_output(command, input=payload, text=True))
        return answer.get("hookSpecificOutput", {}).get("permissionDecisionReason")

    assert MESSAGES[0] in reason(REFUNDS[0])
    assert MESSAGES[1] in reason(REFUNDS[1])
    assert reason(REFUNDS[3]) is None
    assert_stopped(tmp_path, starts=3)


def test_doctor_finds_a_tool_that_the_server_lacks(binary, policy, tmp_path):
    def lookups():
        command = [binary, "doctor", "--json", "--agent", "claude"]
        lines = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE).stdout.splitlines()
        return [it["message"] for it in map(json.loads, lines) if it["subject"] == "lookup"]

    command = [binary, "hook", policy, "--install", "claude"]
    installed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "will fail" not in installed.stderr
    assert lookups() == ["customer: its source answers", "order: its source answers"]

    text = Path(policy).read_text().replace("get_customer", "get_costumer")
    Path(policy).write_text(text.replace("ID!", "Int!").replace("order(id:", "numbered(id:"))
    customer, order = lookups()
    assert "has no tool `get_costumer`; did you mean `get_customer`?" in customer
    assert order == "order: its source answers"
    assert_stopped(tmp_path, starts=2)


@pytest.mark.anyio
async def test_from_python(policy, tmp_path, caplog):
    gates = forestall.load(policy)
    plain = [gates.session().decide("refund", args).message for args in REFUNDS]
    awaited = [(await gates.session().adecide("refund", args)).message for args in REFUNDS]
    assert plain == awaited == [*MESSAGES, None]
    assert len(pids(tmp_path / "crm.pids")) == 1
    assert "nothing answers" not in caplog.text
