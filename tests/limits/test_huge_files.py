"""A file past a limit is refused with a reason, within the cap."""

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
    "compare": ["compare", "FILE"],
}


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
