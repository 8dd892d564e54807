"""Reviews alone expose a misread gate in the recorded airline runs.

The tasks' expected actions stand in for the reviewer. `REPETITIONS=30 pytest -s` prints the
figures of docs/production.md.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from service import Service
from test_review import draw, ok, operate, report

CORRECTED = {"2", "7", "9", "23", "27", "29", "33", "35", "37", "38", "44"}


@pytest.fixture
def policy(root, tmp_path):
    shutil.copy(root / "examples/airline/tools.json", tmp_path)
    airline = (root / "examples/airline/gates.yaml").read_text("utf-8")
    misread = (root / "crates/forestall-cli/tests/fixtures/misread_cabin.yaml").read_text("utf-8")
    # The airline's own definition of `booking` serves in place of the gate's.
    gate = misread.split("\ngates:\n")[1].replace(
        "    let:\n      booking: reservation(args.reservation_id)\n", ""
    )
    path = tmp_path / "gates.yaml"
    path.write_text(f"mode: warn\n{airline}{gate}", "utf-8")
    return path


def matches(expected, actual):
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(key in actual and matches(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(matches, expected, actual))
    return expected == actual


def fact_in(tool, args, content):
    """The lookup that a tool's result answers, with its arguments and its value."""
    if "reservation" in tool:
        return "reservation", (json.loads(content)["reservation_id"],), json.loads(content)
    if tool == "get_user_details":
        return "user", (args["user_id"],), json.loads(content)
    if tool == "get_flight_status":
        return "flight_status", (args["flight_number"], args["date"]), content
    return None


def send(service, session, messages):
    """Sends each call with the records as the conversation last saw them. Yields its decision."""
    facts = {}
    for place, message in enumerate(messages):
        for call in message.get("tool_calls") or ():
            tool, args = call["name"], call["arguments"]
            request = {"session": session, "tool": tool, "args": args, "facts": [*facts.values()]}
            decision = ok(service.post("/v1/calls", request))
            assert decision["verdict"] in {"allow", "warn"}
            yield decision["id"], tool, args
            later = (one for one in messages[place:] if one["role"] == "tool")
            result = next((one for one in later if one["id"] == call["id"]), None)
            ending = (
                {"result": result["content"], "ok": not result["error"]}
                if result
                else {"no_result": "unknown"}
            )
            ok(
                service.post(
                    "/v1/results", {"session": session, "call_id": decision["call_id"], **ending}
                )
            )
            if ending.get("ok") and (fact := fact_in(tool, args, result["content"])):
                facts[fact[:2]] = dict(zip(("lookup", "args", "value"), fact, strict=True))


def send_all(service, data):
    """What the reviewer would say of an objection in each decision."""
    tasks = {task["id"]: task for task in json.loads((data / "tasks.json").read_bytes())}
    judgements = {}
    for path in sorted(data.glob("runs/*.json")):
        for run in json.loads(path.read_bytes())["simulations"]:
            if (task := run["task_id"]) in CORRECTED:
                continue
            actions = tasks[task]["evaluation_criteria"]["actions"] or ()
            for decision, tool, args in send(service, f"{path.stem} {task}", run["messages"]):
                expected = any(
                    one["name"] == tool and matches(one["arguments"], args) for one in actions
                )
                judgements[decision] = "wrong" if expected else "right"
    return judgements


def reviews(service, judgements, **only):
    """Works the queue. After each label, yields its gate's part of the report."""
    while drawn := draw(service, **only):
        ok(operate(service, "/v1/labels", **drawn, judgement=judgements[drawn["decision"]]))
        yield report(service, drawn["gate"])


def reviews_to_expose(service, judgements):
    """The misread gate's own reviews, and those of all gates, until it is called likely wrong."""
    reviewed = []
    for gate in reviews(service, judgements):
        reviewed.append(gate["name"])
        if gate["advice"] == "likely_wrong":
            assert (gate["name"], gate["fires"]) == ("misread_cabin", 33)
            return reviewed.count("misread_cabin"), len(reviewed)
    pytest.fail("the misread gate was never exposed")


def test_reviews_expose_the_misread_gate(binary, policy, shared_data, store, tmp_path):
    data = shared_data / "airline"
    flags = ("--state", data / "db.json", "--now", "2024-05-15T15:00:00")
    with Service(binary, policy, *flags) as service:
        judgements = send_all(service, data)
    for repetition in range(int(os.environ.get("REPETITIONS", "1"))):
        copy = tmp_path / f"copy-{repetition}.db"
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        with Service(binary, policy, store=copy) as service:
            own, in_all = reviews_to_expose(service, judgements)
        print(f"exposed after {own} of its own reviews, and {in_all} in all")
        # This holds for any order of draws: at worst, its 11 right objections come first.
        assert own <= 18
    with Service(binary, policy) as service:
        steps = list(reviews(service, judgements, gate="cancellation_eligibility"))
    assert [step["advice"] for step in steps] == ["keep_watching"] * 23
    assert steps[-1]["precision"] == 1
