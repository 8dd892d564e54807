"""Asking the command for facts."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from service import PATIENCE


class Found(NamedTuple):
    fact: Any
    error: str | None = None


def sql(database, query, **settings):
    return {"sql": {"database": database, "query": query}, **settings}


def write_policy(*lookups):
    """The tool `tN` is always rejected, with the fact of lookup N as the message."""
    policy = {"version": 1, "lookups": {}, "gates": []}
    for at, lookup in enumerate(lookups):
        policy["lookups"][f"fact{at}"] = {"params": ["x"], "timeout": f"{PATIENCE}s", **lookup}
        rule = {"require": f"fact{at}(args.x) == 0", "message": f"${{fact{at}(args.x).it}}"}
        policy["gates"].append({"name": f"g{at}", "tools": f"t{at}", "rules": [rule]})
    Path("gates.yaml").write_text(json.dumps(policy))


def call(at=0, x=0):
    return json.dumps({"tool": f"t{at}", "args": {"x": x}}) + "\n"


def found_in(line):
    assert "hunter2" not in line
    decision = json.loads(line)
    if decision["errors"]:
        return Found(None, decision["errors"][0]["message"])
    return Found(decision["message"])


def check(binary, calls):
    command = [binary, "check", "gates.yaml", "--json"]
    done = subprocess.run(command, input="".join(calls), capture_output=True, text=True)
    assert len(done.stdout.splitlines()) == len(calls), done.stderr
    return [found_in(line) for line in done.stdout.splitlines()]


def look_up(binary, *lookups, x=0):
    """The field `it` of each lookup's fact, as text."""
    write_policy(*lookups)
    return check(binary, [call(at, x) for at in range(len(lookups))])
