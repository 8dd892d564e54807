"""The commands that need no store. A driver gives the outcome of each call."""

import json
import subprocess

from backends import mcp_result, serving
from scenario import Outcome, RefusedError, text_of


def run(*command, input=None):
    done = subprocess.run(command, input=input, capture_output=True, text=True)
    if done.returncode == 1:
        raise RefusedError(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def http_source(url):
    return {"http": {"url": url + "/?id={id}"}}


def reported(answer):
    """A tool's answer as a host reports it."""
    result = json.loads(mcp_result(answer)) if "mcp" in answer else text_of(answer)
    return {"result": result, "ok": "fails" not in answer}


def earlier_calls(scenario, position):
    return [call for call in scenario.calls[:position] if call.proceeds]


def check(scenario, binary, folder):
    lines = [
        {"tool": call.tool, "args": call.args, "session": scenario.session} | reported(call.answer)
        for call in scenario.calls
    ]
    with serving(scenario) as url:
        policy = scenario.write_policy(folder, http_source(url))
        decisions = run(binary, "check", policy, "--json", input="\n".join(map(json.dumps, lines)))
    return map(Outcome.of_decision, decisions)


def cases(scenario, binary, folder):
    """A case holds facts, and not what a source answered, so the records come from a snapshot."""
    failing = {id for id, record in scenario.records.items() if record.keys() & {"fails", "hangs"}}
    state = {id: _fact(record) for id, record in scenario.records.items() if id not in failing}
    (folder / "state.json").write_text(json.dumps(state))
    written = {
        "state": "state.json",
        "facts": [{"lookup": "order", "args": [id], "error": "down"} for id in failing],
        "cases": [_case(scenario, position) for position in range(len(scenario.calls))],
    }
    (folder / "gates.test.yaml").write_text(json.dumps(written))
    [report] = run(
        binary, "test", scenario.write_policy(folder, {"snapshot": "state[id]"}), "--json"
    )
    return [Outcome.of_decision(case["decision"]) for case in report["cases"]]


def _fact(record):
    text = text_of(record)
    return json.loads(text) if "value" in record or text.startswith("{") else text


def _case(scenario, position):
    call = scenario.calls[position]
    history = [
        {
            "tool": it.tool,
            "args": it.args,
            "result": _fact(it.answer),
            "ok": "fails" not in it.answer,
            "pending": "pending" in it.answer,
        }
        for it in earlier_calls(scenario, position)
    ]
    session = {"history": history} if scenario.session else {"history_error": "no session"}
    called = {"tool": call.tool, "args": call.args}
    return {"name": str(position), **session, "call": called, "expect": {"verdict": "allow"}}


def replay(scenario, binary, folder):
    """Each call ends a recording of its own, in which the user has read every record."""
    ids = [*scenario.records, "limits", *(call.args.get("id") for call in scenario.calls)]
    reads = [("get_order", {"id": id}, scenario.record(id), "user") for id in ids]
    simulations = []
    for position, call in enumerate(scenario.calls):
        made = [*earlier_calls(scenario, position), call]
        steps = reads + [(it.tool, it.args, it.answer, "assistant") for it in made]
        messages = [message for step in steps for message in _messages(*step)]
        simulations.append({"id": str(position), "messages": messages})
    recording = folder / "recording.json"
    recording.write_text(json.dumps({"simulations": simulations}))
    policy = scenario.write_policy(folder, {"tool": "get_order"})
    last = {line["session"]: line for line in run(binary, "replay", policy, recording, "--json")}
    return [
        Outcome("not judged", [], None) if line["not_judged"] else Outcome.of_decision(line)
        for line in last.values()
    ]


def _messages(tool, args, answer, role):
    call = {"id": "1", "name": tool, "arguments": args, "requestor": role}
    failed = bool(answer.keys() & {"fails", "hangs"})
    result = {"role": "tool", "id": "1", "content": str(text_of(answer)), "error": failed}
    return [{"role": role, "tool_calls": [call]}, result]
