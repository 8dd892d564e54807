"""What a hook and `approve` do only where a person sits at a terminal."""

import json
import os
import pty
import subprocess

import pytest

POLICY = """
version: 1
gates:
  - {name: sure, tools: wipe, rules: [{require: "false", otherwise: confirm, message: Wipe it?}]}
"""


@pytest.fixture
def run(binary, tmp_path):
    (tmp_path / "gates.yaml").write_text(POLICY)

    def run(*words, **options):
        env = {"HOME": str(tmp_path)}
        return subprocess.run(
            [binary, *words], cwd=tmp_path, env=env, capture_output=True, text=True, **options
        )

    return run


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def call(event, **fields):
    return json.dumps({"hook_event_name": event, "session_id": "s", "tool_name": "wipe", **fields})


@pytest.mark.parametrize(("typed", "outcome"), [("y", "{}"), ("n", "not given"), ("", "pending")])
def test_a_held_call_is_answered_at_a_terminal_and_nowhere_else(run, terminal, typed, outcome):
    def wipe():
        return run("hook", "gates.yaml", input=call("PreToolUse", turn_id="1")).stdout

    assert "forestall approve" in wipe()
    assert "at a terminal" in run("approve", input="y\n").stderr
    os.write(terminal[0], f"{typed}\n".encode())
    assert "Wipe it?" in run("approve", stdin=terminal[1]).stdout
    assert outcome in wipe()


def test_gemini_is_told_to_ask_only_where_it_has_a_terminal(run, terminal):
    def decision(**options):
        given = call("BeforeTool")
        done = run("hook", "gates.yaml", input=given, start_new_session=True, **options)
        return json.loads(done.stdout)["decision"]

    assert decision(preexec_fn=lambda: os.open(os.ttyname(terminal[1]), os.O_RDWR)) == "ask"
    assert decision() == "deny"
