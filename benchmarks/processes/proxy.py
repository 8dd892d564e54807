"""The official Python client against the example server, direct and through the stdio proxy."""

import asyncio
import json
import sys
import time
from statistics import median
from typing import Any

from mcp import Client, StdioServerParameters

from .bench import AIRLINE, Bench

ROUNDS, CALLS = 31, 20

Steps = list[tuple[str, dict[str, Any]]]


def run(bench: Bench) -> None:
    asyncio.run(_compare(bench))


async def _compare(bench: Bench) -> None:
    # The server copies its database at each write, and a large one would hide the proxy's cost.
    database = AIRLINE / "state.json"
    booking = json.loads(database.read_bytes())["reservations"]["MB77KD"]
    key = {"reservation_id": booking["reservation_id"]}
    read = ("get_reservation_details", key)
    # The airline policy looks the reservation up, under a lock, before it lets this through.
    write = ("update_reservation_passengers", key | {"passengers": booking["passengers"]})
    server = [sys.executable, str(AIRLINE / "server.py"), str(database)]
    gated = [*bench.live("proxy", AIRLINE / "gates.yaml"), "--", *server]
    cases: list[tuple[str, Steps, Steps]] = [
        ("ungated", [read], [read]),
        ("gated", [read, write], [write]),
    ]
    async with _connect(server) as direct, _connect(gated) as proxied:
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
    for tool, args in steps * CALLS:
        if (await client.call_tool(tool, args)).is_error:
            raise RuntimeError(f"{tool} failed")
    return (time.perf_counter() - started) / CALLS
