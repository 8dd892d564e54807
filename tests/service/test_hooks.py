"""Hooks that send their decisions to a team's service."""

import json
import os
import subprocess

import pytest

from service import AGENT_TOKEN

POLICY = """
version: 1
redact: [pin]
gates:
  - name: read_first
    tools: write
    rules: [{require: "called('read')", message: Read first.}]
"""


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "developer").mkdir()
    for name in ("ours.yaml", "other.yaml"):
        (home / name).write_text(POLICY)
    return home


@pytest.fixture
def hook(binary, home):
    def run(*words, path="", session="s", token=AGENT_TOKEN):
        call = {"tool_name": "write", "tool_input": {"path": path, "pin": "123456"}}
        event = {"hook_event_name": "PreToolUse", "session_id": session, "tool_use_id": path}
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "FORESTALL_AGENT_TOKEN": token}
        given = json.dumps(event | call)
        command = [binary, "hook", *words]
        return subprocess.run(
            command, input=given, cwd=home, env=env, capture_output=True, text=True
        )

    return run


def paths(service):
    return sorted(one["args"]["path"] for one in service.get("/v1/decisions").json["decisions"])


def test_the_service_gets_each_decision_of_that_policy_once(service, hook, binary, store):
    hook("ours.yaml", path="before", session="earlier")
    hook("ours.yaml", "--send-to", service.url, path="a")
    hook("other.yaml", path="private")
    assert "Read first." in hook("ours.yaml", "--send-to", service.url, path="b").stdout
    assert paths(service) == ["a", "b"]
    assert "123456" not in service.get("/v1/decisions").text
    assert "read_first" in subprocess.check_output([binary, "report", "--store", store], text=True)
    for route in ("decisions/1/review", "timeline?session=s"):
        assert "Read first." in service.get(f"/v1/{route}").text


def test_a_decision_that_could_not_be_sent_is_sent_later(service, hook, home):
    refused = hook("ours.yaml", "--send-to", service.url, path="a", token="wrong")
    assert "Read first." in refused.stdout
    assert "FORESTALL_AGENT_TOKEN" in refused.stderr
    assert hook("ours.yaml", "--send-to", service.url, path="b").stderr == ""
    assert paths(service) == []
    [failure] = home.rglob("*.failed")
    os.utime(failure, (0, 0))
    hook("ours.yaml", "--send-to", service.url, path="c", session="next")
    assert paths(service) == ["a", "b", "c"]


def test_the_address_is_installed_unless_it_holds_a_secret(hook, home):
    hook("ours.yaml", "--install", "claude", "--send-to", "https://gates.example.com/")
    assert "--send-to https://gates.example.com " in (home / ".claude/settings.json").read_text()
    refused = hook("ours.yaml", "--install", "claude", "--send-to", "https://a:b@example.com")
    assert "not in the address" in refused.stderr
