"""`forestall init` against real servers, and the walk-through that starts with it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

# A stateless server that refuses the handshake, and lists one tool a page.
PAGED_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    params = request["params"]
    if params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != "2026-07-28":
        answer = {"error": {"code": -32601, "message": "no such method"}}
    else:
        page = int(params.get("cursor", 0))
        tools = [{"name": f"get_{page}", "inputSchema": {"type": "object"}}]
        answer = {"result": {"tools": tools, "nextCursor": str(page + 1) if page < 2 else None}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.mark.anyio
async def test_the_walk_through_ends_with_an_enforced_rule(binary, root, tmp_path):
    servers = root / "tests" / "node_modules" / ".bin"
    path = os.pathsep.join([str(Path(binary).parent), str(servers), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    page = (root / "docs" / "writing-gates.md").read_text()
    steps = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    subprocess.run(["bash", "-e", "-c", steps], cwd=tmp_path, env=environment, check=True)

    files = tmp_path.resolve() / "files"
    secrets, notes, plan = files / ".env", files / "notes.txt", files / "plan.txt"
    secrets.write_text("kept")
    notes.write_text("old")
    plan.write_text("old")
    args = ["proxy", str(tmp_path / "gates.yaml"), "--", "mcp-server-filesystem", str(files)]
    async with Client(StdioServerParameters(command=binary, args=args, env=environment)) as client:

        async def write(file, content):
            return await client.call_tool("write_file", {"path": str(file), "content": content})

        rejected = await write(secrets, "lost")
        await write(files / "new.txt", "new")
        await write(files / "new.txt", "its own")
        await write(plan, "unread")
        await client.call_tool("read_text_file", {"path": str(notes)})
        await write(notes, "read")

    assert rejected.is_error
    assert rejected.content[0].text == f"{secrets} holds secrets. Ask the user to change it."
    assert (secrets.read_text(), notes.read_text()) == ("kept", "read")
    log = subprocess.check_output([binary, "log", "--json"], text=True).splitlines()
    writes = [entry for entry in map(json.loads, log) if entry["tool"] == "write_file"]
    assert [entry["verdict"] for entry in writes] == ["reject", "allow", "allow", "warn", "allow"]
    assert not any(entry["errors"] for entry in writes)


def listed_by_init(binary, folder, *server):
    subprocess.run([binary, "init", "--dir", folder, "--", sys.executable, *server], check=True)
    return {tool["name"] for tool in json.loads((folder / "tools.json").read_text())["tools"]}


def test_a_stateless_server_is_read_to_its_last_page(binary, tmp_path):
    assert listed_by_init(binary, tmp_path, "-c", PAGED_SERVER) == {"get_0", "get_1", "get_2"}


def test_a_server_of_the_python_sdk_is_listed(binary, tmp_path, example):
    names = listed_by_init(binary, tmp_path, example / "server.py", example / "state.json")
    assert {"get_reservation_details", "cancel_reservation"} <= names
