"""`report` and the page's overview at 1,000,000 decisions against 100,000, in both stores.

Most of each log is copied from real decisions, since `serve` would take too long to write it.
Every timed report is the first after a burst of real traffic.
"""

import asyncio
import itertools
import json
import random
import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from statistics import median

from .bench import RULES, Bench
from .servers import connect, postgres, psql, serve

SIZES = (100_000, 1_000_000)
ROUNDS = 11
CONNECTIONS = 8
PER_SESSION = 10
SEED_SESSIONS = 200
# Each copy of the seed is this much later, so the logs are of 30 and of 300 days.
MICROSECONDS_APART = 14 * 3600 * 10**6

COPY = """
CREATE TEMPORARY TABLE copies AS WITH RECURSIVE numbers(n) AS
    (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})
    SELECT n, ({copies} + 1 - n) * {apart} AS age FROM numbers;
INSERT INTO sessions (kind, id, epoch, revision, streaks, active_at, succeeded)
    SELECT kind, n || ' ' || id, epoch, revision, streaks, active_at - age, succeeded
    FROM copies CROSS JOIN sessions;
INSERT INTO decisions (call_id, kind, at, session, subject, attempt, verdict, policy, body)
    SELECT n || ' ' || call_id, kind, at - age, n || ' ' || session, subject, attempt, verdict,
        policy, body
    FROM copies CROSS JOIN decisions ORDER BY n, id;
INSERT INTO outcomes (decision, gate, version, mode, trial, fired, errored)
    SELECT n * {seed} + decision, gate, version, mode, trial, fired, errored
    FROM copies CROSS JOIN outcomes;
"""

_session_numbers = itertools.count()


@dataclass
class Log:
    store: str
    port: int
    decisions: int


def run(bench: Bench) -> None:
    _compare(bench, "SQLite", [str(bench.scratch / f"{size}.db") for size in SIZES])
    with postgres() as small, postgres() as large:
        _compare(bench, "PostgreSQL", [small, large])


def _compare(bench: Bench, database: str, stores: list[str]) -> None:
    with ExitStack() as services:
        logs = []
        for store, size in zip(stores, SIZES, strict=True):
            _fill(bench, store, size)
            seconds = _timed(_command, bench, Log(store, 0, size))
            print(f"report, {database}: {size} copied decisions counted once, in {seconds:.1f} s")
            service = services.enter_context(serve(bench, RULES / "refunds.yaml", store))
            logs.append(Log(store, service.port, size))
        for name, read in [("report", _command), ("overview", _overview)]:
            rounds = [_round(bench, logs, read, seed) for seed in range(ROUNDS)]
            small, large = (median(times) * 1000 for times in zip(*rounds, strict=True))
            ratio = median(b / a for a, b in rounds)
            print(
                f"{name}, {database}: {ratio:.2f} times as long "
                f"({large:.1f} against {small:.1f} ms)",
                flush=True,
            )


Read = Callable[[Bench, Log], int]


def _round(bench: Bench, logs: list[Log], read: Read, seed: int) -> list[float]:
    # Bursts differ in length, so that the summary is now more and now less behind.
    sessions = random.Random(seed).randrange(60, 100)
    times = []
    for log in logs:
        asyncio.run(_traffic(log.port, sessions, seed))
        log.decisions += sessions * PER_SESSION
        times.append(_timed(read, bench, log))
    return times


def _timed(read: Read, bench: Bench, log: Log) -> float:
    started = time.perf_counter()
    counted = read(bench, log)
    seconds = time.perf_counter() - started
    if counted != log.decisions:
        raise RuntimeError(f"the report has {counted} of {log.decisions} decisions")
    return seconds


def _command(bench: Bench, log: Log) -> int:
    command = [str(bench.forestall), "report", "--json", "--store", log.store]
    gates = json.loads(subprocess.check_output(command))["gates"]
    return max(int(gate["decisions"]) for gate in gates)


def _overview(_: Bench, log: Log) -> int:
    async def load() -> int:
        async with connect(log.port) as client:
            await client.request("GET", "/v1/approvals")
            gates = (await client.request("GET", "/v1/report"))["gates"]
            return max(int(gate["decisions"]) for gate in gates)

    return asyncio.run(load())


def _fill(bench: Bench, store: str, size: int) -> None:
    with serve(bench, RULES / "refunds.yaml", store) as service:
        asyncio.run(_traffic(service.port, SEED_SESSIONS, 0))
    seed = SEED_SESSIONS * PER_SESSION
    script = COPY.format(copies=size // seed - 1, seed=seed, apart=MICROSECONDS_APART)
    if store.startswith("postgres://"):
        psql(store, f"{script} ANALYZE")
    else:
        with closing(sqlite3.connect(store)) as database:
            database.executescript(f"PRAGMA synchronous = OFF; BEGIN; {script} COMMIT")


async def _traffic(port: int, sessions: int, seed: int) -> None:
    """About one call in seven is rejected, and half of the sessions report their ending."""
    chance = random.Random(seed)
    remaining = iter(range(sessions))

    async def work() -> None:
        async with connect(port) as client:
            for number in remaining:
                session = f"s{next(_session_numbers)}"
                for _ in range(PER_SESSION):
                    await client.decide("refund", {"amount": chance.randint(1, 100)}, session)
                if number % 2:
                    ending = {"session": session, "success": chance.random() < 0.8}
                    await client.request("POST", "/v1/endings", ending)

    await asyncio.gather(*(work() for _ in range(CONNECTIONS)))
