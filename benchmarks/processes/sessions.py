"""The memory of `serve` over finished sessions of 20 reads and a refund, under a running total."""

import asyncio
import json
from collections.abc import Iterator

from .bench import EXAMPLES, Bench
from .results import realistic_results
from .servers import connect, serve

SESSIONS, READS, CONNECTIONS, STAGES = 100_000, 20, 32, 10


def run(bench: Bench) -> None:
    asyncio.run(_load(bench))


async def _load(bench: Bench) -> None:
    results = [json.dumps(result) for result in realistic_results(bench, READS)]
    policy = EXAMPLES / "cookbook" / "running_total.yaml"
    with serve(bench, policy, str(bench.scratch / "decisions.db")) as service:
        for first in range(0, SESSIONS, SESSIONS // STAGES):
            done = first + SESSIONS // STAGES
            numbers = iter(range(first, done))
            await asyncio.gather(
                *(_talk(service.port, numbers, results) for _ in range(CONNECTIONS))
            )
            print(f"sessions, {done}: {service.megabytes():.0f} MB", flush=True)


async def _talk(port: int, numbers: Iterator[int], results: list[str]) -> None:
    async with connect(port) as client:
        for number in numbers:
            for result in results:
                await client.carry_out("get_order", {"order_id": "A1"}, f"s{number}", result)
            refund = {"order_id": "A1", "amount": 10}
            await client.carry_out("refund", refund, f"s{number}", '"refunded"')
