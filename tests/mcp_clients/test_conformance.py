"""The official conformance suite, against the example server with and without the proxy.

Scenarios that need the suite's own fixture tools fail here, and must fail alike both ways.
"""

import json
import re
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

HERE = Path(__file__).parent
SUITE = ["node", "--import", HERE / "node20.mjs", HERE.parent / "node_modules/.bin/conformance"]


def run_suite(url, revision, folder):
    """The id and status of each scenario's checks."""
    command = [*SUITE, "server", "--url", url, "--requirements", revision, "--output-dir", folder]
    subprocess.run(command, stdout=subprocess.DEVNULL, timeout=300)
    return {
        re.sub(r"-\d{4}-\d\d-\d\dT.*", "", report.parent.name): [
            (check["id"], check["status"]) for check in json.loads(report.read_text())
        ]
        for report in folder.glob("*/checks.json")
    }


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_the_proxy_changes_no_result(airline, revision, tmp_path):
    url = airline.url()
    direct = run_suite(url, revision, tmp_path / "direct")
    assert ("tools-list", "SUCCESS") in direct["server-tools-list"]
    assert run_suite(airline.proxy_url(url), revision, tmp_path / "proxied") == direct


def test_a_subscription_labelled_as_json_is_not_held_back(airline):
    """The suite's own fixture server streams its subscriptions this way."""
    frame = b'{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged"}\n'
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        url = airline.proxy_url(f"http://127.0.0.1:{server.getsockname()[1]}/mcp")
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as client:
            request = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen"}
            headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": request["method"]}
            client.request("POST", "/mcp", json.dumps(request), headers)
            with server.accept()[0] as upstream:
                upstream.recv(65536)
                upstream.sendall(
                    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n" + frame
                )
                assert client.getresponse().readline() == frame
