"""`otherwise: confirm` with the official clients, in both generations of the protocol."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

HERE = Path(__file__).parent
POLICY = """
version: 1
max_rejections: 9
gates:
  - name: agreed
    tools: cancel
    rules: [{require: "false", otherwise: confirm, message: "Cancel ${args.order}?"}]
"""
YES = {"action": "accept", "content": {"confirm": True}}
ANSWERS = {
    "no": {"action": "decline"},
    "cancelled": {"action": "cancel"},
    "unticked": {"action": "accept", "content": {"confirm": False}},
    "yes": YES,
}
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}


class Orders:
    def __init__(self, binary, listen, folder):
        (folder / "gates.yaml").write_text(POLICY)
        self._ledger = folder / "ledger"
        self._ledger.touch()
        self._listen = listen
        self._server = [sys.executable, str(HERE / "orders.py"), str(self._ledger)]
        self._proxy = [str(binary), "proxy", str(folder / "gates.yaml")]
        self.command = [*self._proxy, "--", *self._server]

    def cancelled(self):
        return self._ledger.read_text().split()

    def behind_proxy(self, transport):
        if transport == "stdio":
            program, *args = self.command
            return StdioServerParameters(command=program, args=args, env=dict(os.environ))
        upstream = self._listen(lambda port: [*self._server, str(port), transport])
        return self._listen(
            lambda port: [*self._proxy, "--listen", f"127.0.0.1:{port}", "--upstream", upstream]
        )


@pytest.fixture
def orders(binary, listen, tmp_path):
    return Orders(binary, listen, tmp_path)


@pytest.mark.anyio
@pytest.mark.parametrize("transport", ["stdio", "events", "json"])
@pytest.mark.parametrize("mode", REVISIONS)
async def test_the_python_client_is_asked_and_only_a_yes_runs_the_call(orders, transport, mode):
    asked = []

    async def answer(_, params):
        asked.append(params.message)
        return ElicitResult(**ANSWERS[params.message.split()[1].rstrip("?")])

    server = orders.behind_proxy(transport)
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        assert client.protocol_version == REVISIONS[mode]
        results = [await client.call_tool("cancel", {"order": order}) for order in ANSWERS]
    assert [result.is_error for result in results] == [True, True, True, False]
    assert "did not confirm" in results[0].content[0].text
    assert asked == [f'Cancel {it}?\n\ncancel {{"order":"{it}"}}' for it in ANSWERS]
    assert orders.cancelled() == ["yes"]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", REVISIONS)
async def test_a_client_that_cannot_ask_has_its_call_held(orders, mode):
    async with Client(orders.behind_proxy("stdio"), mode=mode) as client:
        result = await client.call_tool("cancel", {"order": "yes"})
    assert result.meta["forestall/verdict"] == "hold"
    assert orders.cancelled() == []


@pytest.mark.parametrize("mode", REVISIONS)
def test_the_typescript_client_is_asked_too(orders, mode):
    command = ["node", "--import", HERE / "node20.mjs", HERE / "confirm.mjs", mode, *orders.command]
    seen = json.loads(subprocess.check_output(command, timeout=120))
    refused = {"no": True, "cancelled": True, "yes": False}
    assert seen == {"revision": REVISIONS[mode], "refused": refused}
    assert orders.cancelled() == ["yes"]


def test_changed_arguments_and_a_forged_or_used_state_run_nothing(orders):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(orders.command, **pipes) as proxy:

        def cancel(order, state=None):
            params = {"name": "cancel", "arguments": {"order": order}, "_meta": meta}
            if state:
                params |= {"requestState": state, "inputResponses": {"forestall-confirm": YES}}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(request), file=proxy.stdin, flush=True)
            return json.loads(proxy.stdout.readline())["result"]

        state = cancel("small")["requestState"]
        forged = 'forestall-confirm{"key": "guess"}'
        for attempt in [("large", state), ("small", forged), ("small", forged), ("small", "text")]:
            assert cancel(*attempt)["resultType"] == "input_required"
        assert orders.cancelled() == []
        assert cancel("small", state)["content"][0]["text"] == "cancelled"
        assert cancel("small", state)["resultType"] == "input_required"
    assert orders.cancelled() == ["small"]


def test_the_proxy_says_at_start_which_gates_it_cannot_serve(binary, example):
    command = [binary, "proxy", example / "conversation.yaml", "--", "cat"]
    said = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    assert "gate `explicit_yes` cannot be evaluated where it reads the conversation" in said
    assert "gate `transfer_message` will never run" in said
