"""A total after 1,000,000 counted calls, 10,000 of them on its key, against one after 100."""

import asyncio
import time
from collections.abc import Iterator
from statistics import median

from .bench import RULES, Bench
from .servers import Client, connect, serve

FEW, MANY, KEYS, CONNECTIONS, ROUNDS = 100, 1_000_000, 100, 32, 101


def run(bench: Bench) -> None:
    policy = RULES / "budget.yaml"
    with (
        serve(bench, policy, str(bench.scratch / "few.db")) as few,
        serve(bench, policy, str(bench.scratch / "many.db")) as many,
    ):
        asyncio.run(_compare(few.port, many.port))


async def _refund(client: Client, number: int) -> float:
    started = time.perf_counter()
    args = {"customer": number % KEYS, "amount": 0.01}
    if (await client.decide("refund", args, f"s{number}"))["verdict"] != "allow":
        raise RuntimeError("a refund was rejected")
    return time.perf_counter() - started


async def _fill(port: int, numbers: Iterator[int]) -> None:
    async with connect(port) as client:
        for number in numbers:
            await _refund(client, number)


async def _compare(few_port: int, many_port: int) -> None:
    for port, count in [(few_port, FEW), (many_port, MANY)]:
        numbers = iter(range(count))
        await asyncio.gather(*(_fill(port, numbers) for _ in range(CONNECTIONS)))
    async with connect(few_port) as few, connect(many_port) as many:
        rounds = [
            (await _refund(many, number), await _refund(few, number))
            for number in range(MANY, MANY + ROUNDS)
        ]
    late, early = (median(times) * 1000 for times in zip(*rounds, strict=True))
    ratio = median(a / b for a, b in rounds)
    print(f"total: {ratio:.2f}x ({late:.2f} against {early:.2f} ms)")
