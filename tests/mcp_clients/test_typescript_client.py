"""The official TypeScript client against the reference servers."""

import json
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
SERVERS = HERE.parent / "node_modules" / ".bin"

# Every call is judged, on a live lookup, and allowed.
EVERYTHING_POLICY = """
version: 1
lookups:
  echoed: {params: [message], tool: echo}
gates:
  - name: server_answers
    tools: ["*"]
    on_error: reject
    rules:
      - require: echoed(tool).endsWith(tool)
        message: The server did not echo the tool's name.
"""

FILESYSTEM_POLICY = """
version: 1
lookups:
  file: {params: [path], tool: read_text_file, not_found: ENOENT}
gates:
  - name: keep_signed_files
    tools: [write_file]
    on_error: reject
    rules:
      - require: file(args.path) == null || !file(args.path).content.startsWith('SIGNED')
        message: ${args.path} is signed. Write to a new file.
"""


def run_client(scenario, *server):
    command = ["node", HERE / "client.mjs", scenario, *server]
    return json.loads(subprocess.check_output(command, timeout=120))


def proxy(binary, folder, policy):
    path = folder / "gates.yaml"
    path.write_text(policy)
    return [binary, "proxy", path, "--"]


def test_the_everything_server_answers_the_same_through_the_proxy(binary, tmp_path):
    server = SERVERS / "mcp-server-everything"
    direct = run_client("everything", server)
    proxied = run_client("everything", *proxy(binary, tmp_path, EVERYTHING_POLICY), server)

    assert proxied == direct
    assert [update["progress"] for update in proxied["progress"]["updates"]] == [1, 2, 3]
    assert "You said: " in proxied["sampling"]["content"][0]["text"]
    assert "enough" in proxied["cancellation"]["error"]
    assert not proxied["cancellation"]["answered"]


def test_a_policy_stops_a_write_of_the_filesystem_server(binary, tmp_path):
    files = tmp_path.resolve() / "files"
    files.mkdir()
    signed = files / "signed.txt"
    signed.write_text("SIGNED")
    server = [SERVERS / "mcp-server-filesystem", files]

    seen = run_client("filesystem", *proxy(binary, tmp_path, FILESYSTEM_POLICY), *server)
    assert seen["protected"]["isError"]
    assert seen["protected"]["content"][0]["text"] == f"{signed} is signed. Write to a new file."
    assert signed.read_text() == "SIGNED"
    assert (files / "draft.txt").read_text() == "new"

    run_client("filesystem", *server)
    assert signed.read_text() == "new"
