"""The recorded airline runs get the same verdicts and messages from Python as from `replay`."""

import json
import subprocess

import pytest

import forestall

NOW = "2024-05-15T15:00:00"


def calls_and_results(messages):
    for place, message in enumerate(messages):
        for call in message.get("tool_calls") or ():
            later = (one for one in messages[place:] if one["role"] == "tool")
            yield call, next((one for one in later if one["id"] == call["id"]), None)


def judge_all(policy, database, simulations):
    state = {}

    def flight_status(number, date):
        flight = database["flights"].get(number, {"dates": {}})
        return state["seen"].get((number, date), flight["dates"].get(date, {}).get("status"))

    lookups = {"flight_status": flight_status}
    gates = forestall.load(text=policy, state=state, lookups=lookups, now=NOW)
    no_gates = forestall.load(text="{version: 1, keep_results: '*'}", now=NOW)
    for simulation in simulations:
        state.update({name: dict(table) for name, table in database.items()}, seen={})
        session = gates.session()
        yield from judge(session, no_gates.session(session.id), state, simulation["messages"])


def judge(session, ungated, state, messages):
    """As in a replay, each recorded call enters the history, whatever the gates make of it."""
    for call, result in calls_and_results(messages):
        tool, args = call["name"], call["arguments"]
        decision = session.decide(tool, args)
        yield tool, decision.verdict, decision.message
        session.abandon(decision, may_have_run=False)
        ran = ungated.decide(tool, args)
        if result is not None:
            ungated.record(ran, result["content"], ok=not result["error"])
            if not result["error"]:
                apply(state, tool, args, result["content"])


def apply(state, tool, args, content):
    if "reservation" in tool:
        record = json.loads(content)
        state["reservations"][record["reservation_id"]] = record
    elif tool == "get_user_details":
        state["users"][args["user_id"]] = json.loads(content)
    elif tool == "get_flight_status":
        state["seen"][args["flight_number"], args["date"]] = content


@pytest.mark.parametrize("model", ["gpt-4o", "qwen2.5-7b", "sonnet-4-5", "whissle"])
def test_python_agrees_with_the_command_line(model, root, shared_data, binary, monkeypatch):
    monkeypatch.chdir(root / "examples/airline")
    run, database = shared_data / f"airline/runs/{model}.json", shared_data / "airline/db.json"
    command = [binary, "replay", "gates.yaml", run, "--state", database, "--now", NOW, "--json"]
    lines = [json.loads(line) for line in subprocess.check_output(command).splitlines()]

    # A replay does not count rejections toward the cap.
    policy = (root / "examples/airline/gates.yaml").read_text("utf-8") + "\nmax_rejections: 1000"
    state = json.loads(database.read_bytes())
    simulations = json.loads(run.read_bytes())["simulations"]
    pairs = zip(judge_all(policy, state, simulations), lines, strict=True)
    # Python takes its facts to be live, where a replay knows that some may be out of date.
    judged = [(ours, line) for ours, line in pairs if not line["not_judged"]]
    assert len(judged) > 0.95 * len(lines)
    for ours, line in judged:
        assert ours == (line["tool"], line["verdict"], line["message"])
