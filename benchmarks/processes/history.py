"""A call after 10,000 others against the same early in a session. Needs GNU time."""

import asyncio
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .bench import EXAMPLES, NOW, RULES, Bench
from .results import realistic_results
from .servers import Client, connect, serve

SHORT, LONG, ROUNDS = 100, 10_000, 31
STARTER = EXAMPLES / "coding-agent" / "gates.yaml"

#: What a hook would give the starter.
CONTEXT = {"cwd": "/app", "project": "/app", "home": "/", "protected": [], "has_exit_codes": True}

Call = tuple[str, dict[str, object]]


def _coding(number: int) -> Call:
    """Of twenty calls, twelve read, four edit and four run a command. The last runs the tests."""
    path = f"/app/src/module_{number}.py"
    if number % 20 == 19:
        return "Bash", {"command": "pytest -q"}
    if number % 5 == 4:
        return "Bash", {"command": f"git diff --stat -- {path}"}
    if number % 5 == 3:
        return "Edit", {"file_path": path, "old_string": "a" * 400, "new_string": "b" * 400}
    return "Read", {"file_path": path}


def _support(number: int) -> Call:
    """Of twenty calls, one refunds, one sends an email and the rest read."""
    if number % 20 == 0:
        return REFUND
    return EMAIL if number % 20 == 10 else ("get_order", {"order_id": f"A{number}"})


REFUND: Call = "refund", {"order_id": "A1", "amount": 0.01}
EMAIL: Call = "send_email", {"to": ["ann@example.com"], "body": "Your refund is on its way."}


@dataclass(frozen=True)
class Case:
    name: str
    policy: Path
    call: Call
    earlier: Callable[[int], Call]
    #: The sessions that the long one is compared with.
    baseline: str = "short"


CASES = [
    Case("no history", STARTER, ("Bash", {"command": "ls"}), _coding, baseline="empty"),
    Case("push rule", STARTER, ("Bash", {"command": "git push"}), _coding),
    Case("running total", EXAMPLES / "cookbook" / "running_total.yaml", REFUND, _support),
    Case("rate limit", EXAMPLES / "cookbook" / "rate_limit.yaml", EMAIL, _support),
]


def run(bench: Bench) -> None:
    for case in CASES:
        store = bench.scratch / f"{case.earlier.__name__}.db"
        if not store.exists():
            asyncio.run(_fill(bench, str(store), case.earlier))
        _through_hook(bench, str(store), case)
        asyncio.run(_through_service(bench, str(store), case))


async def _fill(bench: Bench, store: str, earlier: Callable[[int], Call]) -> None:
    results = [json.dumps(result) for result in realistic_results(bench, 50)]
    sessions = {"long": LONG} | {f"short{turn}": SHORT for turn in range(ROUNDS)}
    with serve(bench, RULES / "keep_everything.yaml", store, "--now", NOW) as service:
        async with connect(service.port) as client:
            for session, length in sessions.items():
                for number in range(length):
                    await client.carry_out(*earlier(number), session, results[number % 50])


def _through_hook(bench: Bench, store: str, case: Case) -> None:
    command = [str(bench.forestall), "hook", str(case.policy), "--store", store]

    def send(command: list[str], event: dict[str, object]) -> tuple[float, str]:
        started = time.perf_counter()
        done = subprocess.run(
            command, input=json.dumps(event), text=True, capture_output=True, check=True
        )
        if json.loads(done.stdout) != {}:
            raise RuntimeError(done.stdout)
        return time.perf_counter() - started, done.stderr

    def call(command: list[str], session: str) -> tuple[float, str]:
        tool, args = case.call
        event: dict[str, object] = {
            "session_id": session,
            "tool_use_id": str(time.time_ns()),
            "cwd": "/app",
        }
        event |= {"tool_name": tool, "tool_input": args}
        timed = send(command, {**event, "hook_event_name": "PreToolUse"})
        # A failed call leaves every limit as it was.
        send(command, {**event, "hook_event_name": "PostToolUseFailure", "error": "no"})
        return timed

    rounds = [
        (call(command, "long")[0], call(command, f"{case.baseline}{turn}")[0])
        for turn in range(ROUNDS)
    ]
    kilobytes = call(["/usr/bin/time", "-f", "%M", *command], "long")[1].split()[-1]
    _report(f"{case.name}, hook", rounds, int(kilobytes) / 1000)


async def _through_service(bench: Bench, store: str, case: Case) -> None:
    """Each session is timed at its second call, when the service has its history at hand."""

    async def call(client: Client, session: str) -> float:
        for _ in range(2):
            started = time.perf_counter()
            decision = await client.decide(*case.call, session, context=CONTEXT)
            seconds = time.perf_counter() - started
            if decision["verdict"] != "allow":
                raise RuntimeError(decision["message"])
            ending = {"call_id": decision["call_id"], "session": session, "ok": False}
            await client.request("POST", "/v1/results", ending)
        return seconds

    state = bench.scratch / "git.json"
    git = {"branch": "work", "push_targets": {}, "changed_since": [], "roots": {}}
    state.write_text(json.dumps({**git, "earlier_cwd": None}))
    flags = ["--state", str(state)] if case.policy == STARTER else []
    with serve(bench, case.policy, store, *flags) as service:
        async with connect(service.port) as client:
            rounds = [
                (await call(client, "long"), await call(client, f"{case.baseline}{turn}"))
                for turn in range(ROUNDS)
            ]
        _report(f"{case.name}, serve", rounds, service.megabytes("VmHWM"))


def _report(name: str, rounds: list[tuple[float, float]], megabytes: float) -> None:
    long, early = (median(times) * 1000 for times in zip(*rounds, strict=True))
    ratio = median(a / b for a, b in rounds)
    print(
        f"{name}: {ratio:.2f}x ({long:.2f} against {early:.2f} ms), {megabytes:.0f} MB", flush=True
    )
