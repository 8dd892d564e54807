"""Completes a fragment of a policy, so that the real loader can judge it."""

import re
from textwrap import indent

from manual import ROOT

LOAD_POLICY = "forestall check fragment.yaml --state examples/airline/state.json"
LOAD_REGISTRY = "forestall contracts --registry fragment.yaml"
LOAD_SETTINGS = (
    "forestall status --config fragment.yaml --registry examples/pipeline/registry.yaml"
    " --agent analyst --status DONE"
)
GATE = "version: 1\ngates:\n  - name: fragment\n    tools: any\n"


def completed(text):
    """A whole file that holds the fragment, and the command that loads `fragment.yaml`."""
    first_line = re.search(r"^[^#\s].*", text, re.MULTILINE)[0]
    match first_line.partition(":")[0]:
        case "version":
            return text, LOAD_POLICY
        case "- name":
            return f"{head_of_quoted_example(text)}\ngates:\n{text}", LOAD_POLICY
        case "totals" if example := example_ending_in(text):
            return example, LOAD_POLICY
        case "- require" | "- when":
            return f"{GATE}    rules:\n{indent(text, '    ')}", LOAD_POLICY
        case "rules" | "let":
            return GATE + indent(text, "    "), LOAD_POLICY
        case "root" | "registry" | "allowances" | "exempt" | "status_pattern":
            return text, LOAD_SETTINGS
        case _ if "publishes:" in text:
            return text, LOAD_REGISTRY
        case key if key not in ("lookups", "definitions") and re.search(r"[{ ]params:", text):
            return f"version: 1\nlookups:\n{indent(text, '  ')}", LOAD_POLICY
        case _:
            return f"version: 1\n{text}", LOAD_POLICY


def head_of_quoted_example(gates):
    """What precedes the gates in the example that they quote word for word, if there is one."""
    for path in sorted(ROOT.glob("examples/*/*.yaml")):
        head, _, example_gates = path.read_text(encoding="utf-8").partition("\ngates:\n")
        if indent(gates, "  ") in example_gates:
            return head
    return "version: 1"


def example_ending_in(text):
    examples = (path.read_text(encoding="utf-8") for path in ROOT.glob("examples/*/*.yaml"))
    return next((example for example in examples if example.endswith(text)), None)


def defining(expression):
    """A policy that defines the expression, with each record that it reads as a parameter."""
    records = set(re.findall(r"(?<![\w.])([a-z_]+)\.", expression)) - {"args", "context", "history"}
    return (
        f"version: 1\ndefinitions:\n  shown:\n    params: [{', '.join(sorted(records))}]\n"
        f"    expr: |\n{indent(expression, '      ')}"
    )
