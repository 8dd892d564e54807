"""The official Python client against a server, direct and through the stdio proxy."""

import asyncio
import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from mcp import Client, StdioServerParameters

from .bench import AIRLINE, Bench
from .results import realistic_results

ROUNDS, CALLS = 31, 20

Steps = list[tuple[str, dict[str, Any]]]
# A name, the steps of a client by itself, and those of one behind the proxy.
Case = tuple[str, Steps, Steps]


def run(bench: Bench) -> None:
    asyncio.run(_large_results(bench))
    asyncio.run(_airline(bench))


async def _large_results(bench: Bench) -> None:
    results = bench.scratch / "results.json"
    results.write_text(json.dumps(realistic_results(bench, CALLS)))
    server = [sys.executable, str(Path(__file__).with_name("search_server.py")), str(results)]
    searches = [("search_reservations", {"page": page}) for page in range(CALLS)]
    policy = bench.scratch / "no_gates.yaml"
    policy.write_text("version: 1")
    cases = [("ungated, 5 to 20 kB", searches, searches)]
    await _compare(bench.live("proxy", policy), server, cases)


async def _airline(bench: Bench) -> None:
    # The server copies its database at each write, and a large one would hide the proxy's cost.
    database = AIRLINE / "state.json"
    booking = json.loads(database.read_bytes())["reservations"]["MB77KD"]
    key = {"reservation_id": booking["reservation_id"]}
    read = ("get_reservation_details", key)
    # The airline policy looks the reservation up, under a lock, before it lets this through.
    write = ("update_reservation_passengers", key | {"passengers": booking["passengers"]})
    server = [sys.executable, str(AIRLINE / "server.py"), str(database)]
    cases = [
        ("ungated, one record", [read] * CALLS, [read] * CALLS),
        ("gated", [read, write] * CALLS, [write] * CALLS),
    ]
    await _compare(bench.live("proxy", AIRLINE / "gates.yaml"), server, cases)


async def _compare(proxy: list[str], server: list[str], cases: list[Case]) -> None:
    async with _connect(server) as direct, _connect([*proxy, "--", *server]) as proxied:
        for name, by_itself, through in cases:
            rounds = [
                (await _time(direct, by_itself), await _time(proxied, through))
                for _ in range(ROUNDS)
            ]
            share = median(alone / behind for alone, behind in rounds)
            alone, behind = (median(times) * 1000 for times in zip(*rounds, strict=True))
            print(f"proxy, {name}: {share:.0%} of direct ({behind:.2f} against {alone:.2f} ms)")


def _connect(command: list[str]) -> Client:
    return Client(StdioServerParameters(command=command[0], args=command[1:]))


async def _time(client: Client, steps: Steps) -> float:
    started = time.perf_counter()
    for tool, args in steps:
        if (await client.call_tool(tool, args)).is_error:
            raise RuntimeError(f"{tool} failed")
    return (time.perf_counter() - started) / CALLS
