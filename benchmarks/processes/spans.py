"""`replay` of the example's conversations as OTLP spans, on lines and on one. Needs GNU time."""

import itertools
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .bench import AIRLINE, NOW, Bench

BATCH = 512


def run(bench: Bench, count: int = 20_000) -> None:
    for layout in ("lines", "document"):
        small = _replay(bench, layout, count)
        large = _replay(bench, layout, 10 * count)
        print(f"spans, {layout}: ten times the spans take {large / small:.1f} times as long")


def _replay(bench: Bench, layout: str, count: int) -> float:
    export = bench.scratch / "spans.json"
    _write(export, layout, itertools.islice(_spans(), count))
    command = [str(bench.forestall), "replay", str(AIRLINE / "gates.yaml"), str(export)]
    command += ["--now", NOW, "--state", str(AIRLINE / "state.json")]
    timed = ["/usr/bin/time", "-f", "%e %U %M", *command]
    runs = [subprocess.run(timed, text=True, capture_output=True, check=True) for _ in range(3)]
    figures = sorted((run.stderr.split()[-3:] for run in runs), key=lambda one: float(one[0]))
    seconds, processor, kilobytes = figures[1]
    memory = int(kilobytes) / 1000
    size = export.stat().st_size / 1e6
    print(
        f"spans, {layout}, {count} ({size:.0f} MB): {seconds} s, {processor} s CPU, {memory:.0f} MB"
    )
    return float(seconds)


def _write(export: Path, layout: str, spans: Iterator[Any]) -> None:
    start, end = '{"resourceSpans": [', "]}\n"
    with export.open("w") as file:
        between = ""
        file.write(start)
        while batch := list(itertools.islice(spans, BATCH)):
            file.write(between + json.dumps({"scopeSpans": [{"spans": batch[::-1]}]}))
            between = end + start if layout == "lines" else ","
        file.write(end)


def _spans() -> Iterator[Any]:
    """A hundred conversations at a time, with their spans mixed."""
    conversations = json.loads((AIRLINE / "conversations.json").read_bytes())
    scripts = itertools.cycle([list(_attributes(it["messages"])) for it in conversations])
    clock = itertools.count(10**18, 10**6)
    for first in itertools.count(0, 100):
        for step in itertools.zip_longest(*itertools.islice(scripts, 100)):
            for trace, attributes in enumerate(step, first):
                if attributes:
                    yield _span(trace, next(clock), attributes)


def _span(trace: int, time: int, attributes: dict[str, str]) -> Any:
    pairs = attributes.items()
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{time:016x}",
        "startTimeUnixNano": str(time),
        "endTimeUnixNano": str(time + 1000),
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in pairs],
    }


def _attributes(messages: list[Any]) -> Iterator[dict[str, str]]:
    """Each request repeats the history, as in a real export."""
    history: list[Any] = []
    tools = {}
    for message in messages:
        text = message.get("content") or ""
        parts = [{"type": "text", "content": text}]
        for call in message.get("tool_calls") or []:
            tools[call["id"]] = call["function"]["name"]
            parts.append({"type": "tool_call", "id": call["id"], **call["function"]})
        if message["role"] == "tool":
            answered = message["tool_call_id"]
            parts = [{"type": "tool_call_response", "id": answered, "response": text}]
            yield {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": tools[answered],
                "gen_ai.tool.call.id": answered,
                "gen_ai.tool.call.result": text,
            }
        history.append({"role": message["role"], "parts": parts})
        if message["role"] == "assistant":
            yield {
                "gen_ai.operation.name": "chat",
                "gen_ai.input.messages": json.dumps(history[:-1]),
                "gen_ai.output.messages": json.dumps(history[-1:]),
            }
