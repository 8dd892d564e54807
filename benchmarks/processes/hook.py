"""One `hook` process, store included, against one `opa eval` of the same rule and record."""

import json
import subprocess
import time
from datetime import datetime
from statistics import median

from .bench import EXAMPLES, NOW, RULES, Bench

ROUNDS = 101


def run(bench: Bench) -> None:
    state, snapshot = bench.state(), bench.scratch / "state.json"
    hook = [*bench.live("hook", RULES / "gates.yaml"), "--state", str(snapshot)]
    opa = ["opa", "eval", "-I", "-f", "raw", "-d", str(RULES / "gates.rego"), "data.gates.cancel"]
    now = int(datetime.fromisoformat(f"{NOW}Z").timestamp()) * 10**9
    starter = bench.live("hook", EXAMPLES / "coding-agent" / "gates.yaml")
    rounds, with_starter = [], []
    for key, booking in list(state["reservations"].items())[:ROUNDS]:
        legs = [(leg["flight_number"], leg["date"]) for leg in booking["flights"]]
        flights = {number: state["flights"][number] for number, _ in legs}
        snapshot.write_text(json.dumps({"reservations": {key: booking}, "flights": flights}))
        call = {"tool_name": "cancel_reservation", "tool_input": {"reservation_id": key}}
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": key, "cwd": "/"}
        statuses = [flights[number]["dates"][date]["status"] for number, date in legs]
        ours, answer = _time(hook, event | call)
        theirs, allowed = _time(opa, {"now": now, "booking": booking, "statuses": statuses})
        if ("deny" not in answer) != json.loads(allowed):
            raise RuntimeError(f"the two disagree on {key}")
        rounds.append((ours, theirs))
        command = {"tool_name": "Bash", "tool_input": {"command": "git status && ls src"}}
        with_starter.append((_time(starter, event | command)[0], theirs))
    _report("hook", rounds)
    _report("hook with the starter", with_starter)


def _report(name: str, rounds: list[tuple[float, float]]) -> None:
    ours, theirs = (median(times) * 1000 for times in zip(*rounds, strict=True))
    ratio = median(a / b for a, b in rounds)
    print(f"{name}: {ratio:.2f} of opa's time ({ours:.1f} against {theirs:.1f} ms)")


def _time(command: list[str], given: object) -> tuple[float, str]:
    text, started = json.dumps(given), time.perf_counter()
    done = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
    return time.perf_counter() - started, done.stdout
