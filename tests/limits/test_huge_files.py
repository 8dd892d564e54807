"""A file past a limit is refused with a reason, within the cap."""

import json
import os
import re
import subprocess

import pytest

from interfaces import POLICY

ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30)
)
DEEP = "[" * 100_000 + "]" * 100_000
YAML = {
    "aliases": (ALIASES, "4 MiB"),
    "flow": (f"a: {DEEP}", "64 levels"),
    "block": ("- " * 100_000 + "x", "64 levels"),
    "long": ("a: " + "x" * (4 << 20), "4 MiB"),
}
YAML_READERS = {
    "policy": ["check", "FILE"],
    "registry": ["status", "--registry", "FILE", "--agent", "a", "--status", "S"],
    "cases": ["test", POLICY, "FILE"],
}
JSON_READERS = {
    "state": ["check", POLICY, "--state", "FILE"],
    "replay": ["replay", POLICY, "FILE"],
    "audit": ["audit", POLICY, "FILE"],
    "tasks": ["audit", POLICY, "-", "--tasks", "FILE"],
    "compare": ["compare", "FILE"],
}
DOCUMENT_LIMIT = "passes the limit of 400 MiB"


def within(mebibytes, *command):
    """Runs a command under a cap on memory alone."""
    script = f'ulimit -d {mebibytes << 10}; exec "$@"'
    command = ["sh", "-c", script, "sh", *command]
    return subprocess.run(command, input="", text=True, capture_output=True)


@pytest.fixture
def refusal(capped, tmp_path):
    """What a command prints as it refuses the file at `path`, or one that holds `text`."""

    def run(command, text="", path=tmp_path / "input"):
        (tmp_path / "input").write_text(text)
        words = [path if word == "FILE" else word for word in command]
        done = subprocess.run([capped, *words], input="", text=True, capture_output=True)
        assert done.returncode == 1, done.stderr[:500]
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize("reader", YAML_READERS)
@pytest.mark.parametrize("kind", YAML)
def test_huge_yaml(refusal, reader, kind):
    text, words = YAML[kind]
    assert words in refusal(YAML_READERS[reader], text)


@pytest.mark.parametrize("reader", YAML_READERS)
def test_endless_yaml(refusal, reader):
    assert "4 MiB" in refusal(YAML_READERS[reader], path="/dev/zero")


@pytest.mark.parametrize("reader", JSON_READERS)
def test_deep_json(refusal, reader):
    assert re.search(r"input\b.*\d", refusal(JSON_READERS[reader], DEEP))


@pytest.mark.parametrize("reader", JSON_READERS)
def test_an_endless_line_of_json(refusal, reader):
    assert DOCUMENT_LIMIT in refusal(JSON_READERS[reader], path="/dev/zero")


@pytest.mark.parametrize("line", ["[", '{"role": "user"}'])
def test_endless_lines_of_one_conversation(capped, line):
    command = ["sh", "-c", 'yes "$0" | "$@"', line, capped, "replay", POLICY, "-"]
    done = subprocess.run(command, text=True, capture_output=True)
    assert done.returncode == 1
    assert f"{DOCUMENT_LIMIT}; save it as JSON Lines" in done.stderr


@pytest.mark.parametrize("start", ["[", "[\n"])
@pytest.mark.parametrize("reader", JSON_READERS)
def test_a_file_is_refused_by_its_size(binary, tmp_path, reader, start):
    """The memory given here is too little to read up to the limit."""
    path = tmp_path / "input"
    path.write_text(start)
    os.truncate(path, (400 << 20) + 1)
    words = [path if word == "FILE" else word for word in JSON_READERS[reader]]
    done = within(128, binary, *words)
    assert done.returncode == 1
    assert DOCUMENT_LIMIT in done.stderr


def test_an_endless_state_of_a_case(refusal):
    assert DOCUMENT_LIMIT in refusal(YAML_READERS["cases"], "{state: /dev/zero, cases: []}")


@pytest.mark.parametrize(("mode", "code"), [("enforce", 1), ("warn", 0)])
def test_an_endless_output_stops_a_pipeline_only_when_enforced(capped, tmp_path, mode, code):
    (tmp_path / "agents.yaml").write_text("agents: {a: {publishes: DONE}}")
    flags = f"--registry agents.yaml --agent a --output /dev/zero --store s.db --mode {mode}"
    command = [capped, "status", *flags.split()]
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    assert done.returncode == code
    assert DOCUMENT_LIMIT in done.stderr


def test_a_large_document_on_one_line_is_replayed_within_the_cap(binary, tmp_path):
    conversation = json.dumps({"messages": [{"role": "user", "content": "x" * (1 << 20)}]})
    path = tmp_path / "results.json"
    path.write_text(f'{{"simulations": [{",".join([conversation] * 270)}]}}')
    done = within(512, binary, "replay", POLICY, path)
    path.unlink()
    assert "in 270 conversations" in done.stdout, done.stderr[:500]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("(" * 5000 + "true" + ")" * 5000, "nest"),
        ("1" + " + 1" * 3000 + " > 0", "nest"),
        ("true" + " && true" * 3000, "bytes"),
    ],
    ids=["brackets", "chain", "length"],
)
def test_huge_expression(refusal, expression, words):
    policy = f"version: 1\ngates: [{{name: g, tools: t, rules: [{{require: '{expression}'}}]}}]"
    assert words in refusal(["check", "FILE"], policy)


def test_a_line_longer_than_the_memory_cap_is_skipped(capped):
    script = """(head -c 600000000 /dev/zero; printf '\n{"tool":"other","args":{}}\n') | "$@" """
    command = ["sh", "-c", script, "sh", capped, "check", POLICY, "--json"]
    refused, answered = subprocess.run(command, text=True, capture_output=True).stdout.splitlines()
    assert "16 MiB" in refused
    assert '"verdict":"allow"' in answered
