"""`tool:` lookups with a `server`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from lookup_rig import is_running, listening, pids, script, write_policy
from service import PATIENCE, Service, wait_until


def careless(*faults, **server):
    server = {"command": script("careless", *faults), **server}
    return {"tool": "get", "server": server, "not_found": "not found|unknown|404", "timeout": "1m"}


def running(folder):
    return [is_running(pid) for pid in pids(folder / "careless.pids")]


def customer(url):
    server = {"url": url, "headers": {"Authorization": "Bearer ${SECRET}"}}
    lookup = {"tool": "get_customer", "args": {"id": "x"}, "server": server, "timeout": "1m"}
    return lookup | {"not_found": "not found|404"}


def requests(folder):
    return [json.loads(line) for line in (folder / "crm.requests").read_text().splitlines()]


@pytest.mark.parametrize("answers", ["json", "sse"])
@pytest.mark.parametrize("generation", ["handshake", "stateless"])
def test_a_server_is_reached_by_its_url(probe, tmp_path, generation, answers):
    with listening(tmp_path, "crm", generation, answers) as origin:
        fact = probe(customer(f"{origin}/mcp"))
        assert fact("bob") == {"standing": "fraud"}
        assert fact("Zoë\n") is None
        assert fact("erased") is None
        last = requests(tmp_path)[-1]
        assert last["authorization"] == "Bearer hunter2"
        assert ("mcp-session-id" in last) == (generation == "handshake")
        assert last.get("mcp-param-id") == ("erased" if generation == "stateless" else None)
        assert "HTTP 404" in probe(customer(f"{origin}/wrong")).error("bob")
    assert "no answer from the server" in fact.error("bob")


def test_a_session_that_has_expired_is_made_again(probe, tmp_path):
    with listening(tmp_path, "crm", "handshake", "sse") as origin:
        fact = probe(customer(f"{origin}/mcp"))
        assert fact("bob") == fact("bob")
        (first,) = {request["mcp-session-id"] for request in requests(tmp_path)[1:]}
        urlopen(Request(f"{origin}/mcp", method="DELETE", headers={"Mcp-Session-Id": first}))
        assert fact("bob") == {"standing": "fraud"}
        fact.close()
    ended = [it["mcp-session-id"] for it in requests(tmp_path) if it["method"] == "DELETE"]
    assert len(set(ended)) == 2


def test_a_server_of_the_typescript_sdk_answers(probe, root, tmp_path):
    record = tmp_path / "order.json"
    record.write_text('{"total": 5}')
    server = {"command": [str(root / "tests/node_modules/.bin/mcp-server-filesystem"), "."]}
    lookup = {"tool": "read_text_file", "args": {"path": "x"}, "server": server}
    fact = probe(lookup | {"select": "result.content", "not_found": "ENOENT", "timeout": "1m"})
    assert fact(str(record)) == '{"total": 5}'
    assert fact(str(tmp_path / "other.json")) is None


def test_a_command_gets_only_what_the_policy_gives_it(probe, tmp_path, monkeypatch):
    monkeypatch.setenv("GATED_SERVERS_TOKEN", "private")
    (tmp_path / "python").symlink_to(sys.executable)
    lookup = careless("$HOME; *", env={"TOKEN": "${SECRET}"})
    lookup["server"]["command"][0] = "./python"
    fact = probe(lookup)
    server = fact("self")
    assert Path(server["cwd"]) == tmp_path.resolve()
    assert server["argv"] == ["$HOME; *"]
    assert server["params"] == {"name": "get", "arguments": {"x": "self"}}
    assert server["env"]["TOKEN"] == "hunter2"
    assert server["env"]["PATH"] == os.environ["PATH"]
    assert not {"GATED_SERVERS_TOKEN", "SECRET", "FORESTALL_STORE"} & server["env"].keys()
    assert fact("${SECRET} {x}") == "${SECRET} {x}"
    assert fact.error("secret") == "`get` failed: bad token ${SECRET}"


@pytest.mark.parametrize(
    ("server", "complaint"),
    [
        ({"command": ["no-such-${SECRET}"]}, "cannot start the server `no-such-${SECRET}`"),
        ({"command": ["true"]}, "the server has stopped"),
        ({"command": ["true"], "env": {"A": "${UNSET}"}}, "`UNSET` is not set"),
    ],
)
def test_a_command_that_does_not_start_is_no_missing_record(probe, server, complaint):
    assert complaint in probe({"tool": "get", "server": server, "not_found": "."}).error(0)


@pytest.mark.parametrize("faults", [[], ["stateless"]])
def test_only_the_tool_can_say_that_there_is_no_record(probe, faults):
    fact = probe(careless(*faults))
    for kind in ["error", "failure"]:
        assert fact([kind, "Order not found"]) is None
        assert fact([kind, "Payment method not found"]) is None
        for message in [
            "Unknown tool: get",
            "MCP error -32602: Tool get not found",
            "Method not found",
            "MCP error -32001: Session not found",
        ]:
            assert fact.error([kind, message]) == f"`get` failed: {message}"
    assert "cannot be read" in fact.error("deep")
    assert "has no tool `fetch`" in probe(careless(*faults) | {"tool": "fetch"}).error(0)


def test_answers_and_errors_are_bounded(probe, tmp_path):
    fact = probe(careless())
    assert "passes the limit of 4 MiB" in fact.error("huge")
    assert len(fact.error(["failure", "x" * 4000])) < 2100
    assert fact("fine") == "fine"
    assert running(tmp_path) == [True]


def test_a_server_that_dies_is_started_again(probe):
    fact = probe(careless())
    first = fact("self")["pid"]
    os.kill(first, signal.SIGKILL)
    assert fact("self")["pid"] != first
    assert fact("crash once") == "crash once"
    assert "the server has stopped" in fact.error("crash")
    assert fact("fine") == "fine"


def test_the_timeout_counts_the_call_and_not_the_start(probe, tmp_path):
    fact = probe(careless("slow") | {"timeout": "1s"})
    assert fact("fine") == "fine"
    assert "took longer than 1s" in fact.error("silence")
    assert running(tmp_path) == [True]


def test_a_snapshot_comes_first_and_starts_nothing(probe, tmp_path):
    (tmp_path / "state.json").write_text('{"a": 1}')
    fact = probe(careless() | {"snapshot": "state[x]"}, "--state", tmp_path / "state.json")
    assert fact("a") == 1
    assert running(tmp_path) == []


def test_equal_servers_share_a_process(binary, tmp_path):
    lookups = {"a": careless(), "b": careless(), "c": careless(env={"OTHER": "1"})}
    lookups = {name: lookup | {"params": ["x"]} for name, lookup in lookups.items()}
    rule = {"require": "[a('1'), a('2'), b('3'), c('4')] == [1, 2, 3, 4]"}
    gate = {"name": "all", "tools": "t", "rules": [rule]}
    policy = tmp_path / "gates.yaml"
    policy.write_text(json.dumps({"version": 1, "lookups": lookups, "gates": [gate]}))
    subprocess.run([binary, "check", policy], input=b'{"tool": "t", "args": {}}', check=True)
    assert running(tmp_path) == [False, False]


def test_a_stubborn_server_and_its_child_end_with_a_reload_and_an_exit(binary, tmp_path):
    call = {"session": "s", "tool": "t", "args": {"x": "fine"}}
    with Service(binary, write_policy(tmp_path, careless("stubborn"))) as service:
        assert "fine" in service.post("/v1/calls", call).json["message"]
        assert running(tmp_path) == [True, True]
        write_policy(tmp_path, careless("stubborn", "edited"))
        assert "fine" in service.post("/v1/calls", call).json["message"]
        wait_until(lambda: running(tmp_path) == [False, False, True, True])
        service.process.terminate()
        service.process.wait()
    assert running(tmp_path) == [False] * 4


FORKING = """
import asyncio, os, sys
import forestall

gates = forestall.load(sys.argv[1])

def server():
    plain = gates.session().decide("t", {"x": "self"}).message
    assert asyncio.run(gates.session().adecide("t", {"x": "self"})).message == plain
    assert plain.startswith("fact:")
    return plain

parents = server()
if os.fork() == 0:
    sys.exit(server() == parents)
assert os.wait()[1] == 0
assert server() == parents
"""


def test_python_and_its_forked_child_each_stop_their_own_server(tmp_path):
    policy = write_policy(tmp_path, careless("stubborn") | {"select": "result.pid"})
    command = [sys.executable, "-Wignore::DeprecationWarning", "-c", FORKING, policy]
    subprocess.run(command, check=True, timeout=PATIENCE)
    assert running(tmp_path) == [False] * 4


@pytest.mark.parametrize(
    "fault",
    [
        "repeated-cursor",
        "ignored-cursor",
        "empty-cursor-ignored",
        "empty-cursor-refused",
        "empty-cursor-meant",
        "empty-page",
        "duplicates",
        "noise",
        "stubborn",
    ],
)
def test_a_careless_server_is_listed_whole(binary, tmp_path, fault):
    subprocess.run([binary, "init", "--", *script("careless", fault)], cwd=tmp_path, check=True)
    tools = json.loads((tmp_path / "tools.json").read_text())["tools"]
    assert [tool["name"] for tool in tools] == ["a", "b", "get"]
    assert not any(running(tmp_path))


def test_lint_and_replay_do_not_take_its_tool_for_the_gated_servers(binary, tmp_path):
    def run(command, *arguments, **lookup):
        policy = Path(write_policy(tmp_path, lookup))
        policy.write_text(json.dumps(json.loads(policy.read_text()) | {"tools": "tools.json"}))
        done = subprocess.run([binary, command, policy, *arguments], capture_output=True, text=True)
        return done.stdout + done.stderr

    schemas = {"get": {"id": {}}, "t": {"x": {}}}
    tools = [{"name": name, "inputSchema": {"properties": it}} for name, it in schemas.items()]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": tools}))
    server = {"command": ["crm"]}
    for tool, complaint in [("get", "has no argument `x`"), ("fetch", "unknown tool `fetch`")]:
        assert complaint in run("lint", tool=tool)
        assert complaint not in run("lint", tool=tool, server=server)

    recording = tmp_path / "chat.json"
    messages = []
    for tool in ["get", "t"]:
        call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": '{"x": 1}'}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": tool, "content": "the gated server's"})
    recording.write_text(json.dumps(messages))
    assert "the gated server's" in run("replay", recording, "--json", tool="get")
    replayed = run("replay", recording, "--json", tool="get", server=server)
    assert "the gated server's" not in replayed
