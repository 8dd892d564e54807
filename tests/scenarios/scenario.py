"""A row of `table.yaml`, and what an interface made of one of its calls."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

TOOLS = ["pay", "charge", "read"]
SESSION = "s"
OPEN_SCHEMA = {"type": "object"}


@dataclass
class Call:
    args: dict
    expect: str
    tool: str = "pay"
    answer: dict = field(default_factory=lambda: {"text": "Done."})
    after: str | None = None
    says: str = ""

    @property
    def proceeds(self):
        return self.expect.split()[0] in ("allow", "warn")


@dataclass
class Scenario:
    name: str
    require: str = ""
    policy: str = ""
    lookup: dict = field(default_factory=dict)
    records: dict = field(default_factory=dict)
    schema: dict | None = None
    model: str | None = None
    given: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    refused: str | None = None
    calls: list = field(default_factory=list)

    def __post_init__(self):
        self.calls = [Call(**call) for call in self.calls]

    @property
    def needs(self):
        """What an interface must be able to carry, beyond calls and plain records."""
        needs = {*self.given, *(call.after for call in self.calls if call.after)}
        needs |= {f"{kind} records" for answer in self.records.values() for kind in answer}
        needs |= {f"{kind} results" for call in self.calls for kind in call.answer}
        needs |= {"models"} if self.model else set()
        needs |= {"select"} & self.lookup.keys()
        plain = ("value", "text", "fails", "hangs", "pending")
        return {need for need in needs if not need.startswith(plain)}

    @property
    def session(self):
        return None if "no session" in self.given else SESSION

    def schema_of(self, tool):
        return self.schema if self.schema and tool == "pay" else OPEN_SCHEMA

    def record(self, id):
        return self.records.get(id, {"fails": "not found"})

    def write_policy(self, folder, source, *, host_has_schemas=False):
        """The policy's file, with `source` among the keys of its lookup."""
        rule = {"name": "g", "tools": "pay", "rules": [{"require": self.require}]}
        source = {} if "sql" in self.lookup else source
        order = {"params": ["id"], "not_found": "not found", **source, **self.lookup}
        text = self.policy or f"gates: [{json.dumps(rule, ensure_ascii=False)}]\n"
        text += f"version: 1\nmax_rejections: 99\nlookups: {json.dumps({'order': order})}\n"
        if self.schema and not host_has_schemas:
            tools = [{"name": "pay", "inputSchema": self.schema}]
            (folder / "tools.json").write_text(json.dumps(tools))
            text += "tools: tools.json\n"
        path = folder / "gates.yaml"
        path.write_text(text, encoding="utf-8")
        return path


@dataclass
class Outcome:
    verdict: str
    causes: list
    message: str | None

    @classmethod
    def of_decision(cls, decision):
        causes = [error["cause"] for error in decision["errors"]]
        return cls(decision["verdict"], causes, decision["message"])

    @classmethod
    def of_refusal(cls, message, log):
        """For an interface that shows only a message, or `None` where the call went ahead."""
        causes = re.findall(r'cause(?:: |=")(\w+)', log)
        if message is None:
            return cls("allow", causes, None)
        return cls("hold" if "a person is pending" in message else "reject", causes, message)

    def __str__(self):
        return " ".join([self.verdict, *self.causes[:1]])


class RefusedError(Exception):
    """The policy did not load."""


def text_of(answer):
    """A `value`, a `text` or an error, as a tool writes it."""
    return json.dumps(answer["value"]) if "value" in answer else next(iter(answer.values()))


def read_table():
    rows = yaml.load(Path(__file__).with_name("table.yaml").read_bytes(), yaml.CSafeLoader)
    return [Scenario(**row) for row in rows]
