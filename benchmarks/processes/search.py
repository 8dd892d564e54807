"""A search over 1,000,000 decisions against 10,000, through the service, in both stores."""

import asyncio
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from statistics import median

from .bench import RULES, Bench
from .servers import connect, postgres, psql, serve

SIZES = (10_000, 1_000_000)
SEED = 1000
ROUNDS = 31

#: What is typed, and how many decisions the page then shows.
SEARCHES = {
    "one order": ("C1X0007", 1),
    "a user's orders, by prefix": ("user_c3x1", 50),
    "a word in every decision": ("refund", 50),
    "nothing": ("zzzz", 0),
}

# Each copy has ids of its own. The summary is not measured here, so it is told to skip them.
COPY = """
INSERT INTO decisions (call_id, kind, at, session, subject, attempt, verdict, policy, body)
    WITH RECURSIVE copies(n) AS
        (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM copies WHERE n < {copies})
    SELECT n || ' ' || call_id, kind, at, n || '-' || session, subject, attempt, verdict, policy,
        replace(body, 'C0X', 'C' || n || 'X')
    FROM copies CROSS JOIN decisions ORDER BY n, id;
UPDATE summary SET counted_to = (SELECT max(id) FROM decisions);
"""


def run(bench: Bench) -> None:
    _compare(bench, "SQLite", [str(bench.scratch / f"{size}.db") for size in SIZES])
    with postgres() as small, postgres() as large:
        _compare(bench, "PostgreSQL", [small, large])


def _compare(bench: Bench, database: str, stores: list[str]) -> None:
    for store, size in zip(stores, SIZES, strict=True):
        _fill(bench, store, size)
        started = time.perf_counter()
        subprocess.check_output([bench.forestall, "log", "--search", "zzzz", "--store", store])
        seconds = time.perf_counter() - started
        print(f"search, {database}: {size} decisions indexed once, in {seconds:.1f} s", flush=True)
    with ExitStack() as stack:
        services = [stack.enter_context(serve(bench, RULES / "refunds.yaml", it)) for it in stores]
        for name, (text, expected) in SEARCHES.items():
            rounds = [
                [asyncio.run(_timed(service.port, text, expected)) for service in services]
                for _ in range(ROUNDS)
            ]
            small, large = (median(times) * 1000 for times in zip(*rounds, strict=True))
            ratio = median(b / a for a, b in rounds)
            print(f"{name}, {database}: {ratio:.2f}x ({large:.1f} against {small:.1f} ms)")


async def _timed(port: int, text: str, expected: int) -> float:
    async with connect(port) as client:
        started = time.perf_counter()
        found = await client.request("GET", f"/v1/decisions?search={text}&limit=50")
        seconds = time.perf_counter() - started
    if len(found["decisions"]) != expected:
        raise RuntimeError(f"`{text}` found {len(found['decisions'])}, not {expected}")
    return seconds


def _fill(bench: Bench, store: str, size: int) -> None:
    with serve(bench, RULES / "refunds.yaml", store) as service:
        asyncio.run(_seed(service.port))
    script = COPY.format(copies=size // SEED - 1)
    if store.startswith("postgres://"):
        psql(store, f"{script} ANALYZE")
    else:
        with closing(sqlite3.connect(store)) as database:
            database.executescript(f"PRAGMA synchronous = OFF; BEGIN; {script} COMMIT")


async def _seed(port: int) -> None:
    async with connect(port) as client:
        for number in range(SEED):
            args = {"order": f"C0X{number:04}", "user": f"user_C0X{number // 10}"}
            await client.decide("refund", {**args, "amount": number % 100}, f"s{number // 10}")
