"""`replay` of the example's conversations, repeated as JSON Lines. Needs GNU time."""

import itertools
import json
import subprocess

from .bench import AIRLINE, NOW, Bench


def run(bench: Bench) -> None:
    small, large = _replay(bench, 10_000), _replay(bench, 100_000)
    print(f"replay: ten times the input takes {large / small:.1f} times as long")


def _replay(bench: Bench, count: int) -> float:
    conversations = json.loads((AIRLINE / "conversations.json").read_bytes())
    trace = bench.scratch / "trace.jsonl"
    with trace.open("w") as lines:
        for number, conversation in zip(range(count), itertools.cycle(conversations)):
            print(json.dumps(conversation | {"id": f"c{number}"}), file=lines)
    command = [
        str(bench.forestall),
        "replay",
        str(AIRLINE / "gates.yaml"),
        str(trace),
        "--now",
        NOW,
    ]
    timed = ["/usr/bin/time", "-f", "%e %P %M", *command, "--state", str(AIRLINE / "state.json")]
    runs = [subprocess.run(timed, text=True, capture_output=True, check=True) for _ in range(3)]
    figures = sorted((run.stderr.split()[-3:] for run in runs), key=lambda one: float(one[0]))
    seconds, processor, kilobytes = figures[1]
    memory = int(kilobytes) / 1000
    size = trace.stat().st_size / 1e6
    print(f"replay, {count} ({size:.0f} MB): {seconds} s, {processor} CPU, {memory:.0f} MB")
    return float(seconds)
