"""32 clients over two replicas against one client, on a PostgreSQL whose commits are slow."""

import asyncio
import itertools
import json
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from .bench import RULES, Bench
from .servers import Client, connect, postgres, psql, serve

CLIENTS = 32
ROUNDS = 5
SECONDS = 2
PATIENCE = 60
# A small machine runs out of processor time at the first. The second shows the waiting alone.
COMMIT_MILLISECONDS = (5, 50)

DELAY = """
CREATE OR REPLACE FUNCTION slow_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_sleep({seconds});
    RETURN NULL;
END $$;
"""
# Once in each transaction that writes, after its statements and with its locks still held.
SLOW_COMMITS = """
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'forestall' LOOP
        EXECUTE format($trigger$
            CREATE CONSTRAINT TRIGGER slow_commit AFTER INSERT OR UPDATE OR DELETE ON %I
            INITIALLY DEFERRED FOR EACH ROW
            WHEN (current_setting('slow.commit', true) IS DISTINCT FROM 'due'
                AND set_config('slow.commit', 'due', true) = 'due')
            EXECUTE FUNCTION slow_commit()$trigger$, name);
    END LOOP;
END $$
"""

Load = Callable[[Client, str], Awaitable[int]]
_numbers = itertools.count()


async def _decision(client: Client, key: str) -> int:
    decision = await client.decide("refund", {"customer": key, "amount": 10}, key)
    return int(decision["id"])


async def _locked_call(client: Client, key: str) -> int:
    decision = await client.decide("locked_refund", {"customer": key, "amount": 10}, key)
    await client.request("POST", "/v1/results", {"call_id": decision["call_id"], "session": key})
    return int(decision["id"])


def run(bench: Bench) -> None:
    followed = bench.scratch / "followed.jsonl"
    policy = RULES / "refunds.yaml"
    with postgres() as url, serve(bench, policy, url) as first, serve(bench, policy, url) as second:
        one, other = first.port, second.port
        # This also makes the tables and the connections.
        ids: list[int] = []
        asyncio.run(_rate([one, other], CLIENTS, _decision, ids))
        psql(url, DELAY.format(seconds=0) + SLOW_COMMITS)
        with _follower(bench, url, followed):
            for delay in COMMIT_MILLISECONDS:
                psql(url, DELAY.format(seconds=delay / 1000))
                for name, load in [("decisions", _decision), ("locked calls", _locked_call)]:
                    _compare(f"{name}, {delay} ms", [one, other], load, ids)
            _check_followed(followed, ids)


def _compare(name: str, ports: list[int], load: Load, ids: list[int]) -> None:
    rounds = [
        [asyncio.run(_rate(ports, clients, load, ids)) for clients in (1, CLIENTS)]
        for _ in range(ROUNDS)
    ]
    alone, together = (median(rates) for rates in zip(*rounds, strict=True))
    ratio = median(many / one for one, many in rounds)
    print(
        f"replicas, {name}: {ratio:.1f} times one client's rate "
        f"({together:.0f} against {alone:.0f} a second)",
        flush=True,
    )


async def _rate(ports: list[int], clients: int, load: Load, ids: list[int]) -> float:
    started = time.perf_counter()
    before = len(ids)

    async def work(port: int) -> None:
        async with connect(port) as client:
            while time.perf_counter() - started < SECONDS:
                ids.append(await load(client, f"key {next(_numbers)}"))

    await asyncio.gather(*(work(ports[turn % len(ports)]) for turn in range(clients)))
    return (len(ids) - before) / (time.perf_counter() - started)


@contextmanager
def _follower(bench: Bench, url: str, file: Path) -> Iterator[None]:
    command = [str(bench.forestall), "log", "--follow", "--json", "--store", url]
    with file.open("w") as output, subprocess.Popen(command, stdout=output) as follower:
        try:
            yield
        finally:
            follower.terminate()


def _check_followed(file: Path, ids: list[int]) -> None:
    deadline = time.monotonic() + PATIENCE
    while file.read_bytes().count(b"\n") < len(ids) and time.monotonic() < deadline:
        time.sleep(0.2)
    followed = [json.loads(line)["id"] for line in file.read_text().splitlines()]
    if followed != sorted(ids):
        raise RuntimeError(f"`log --follow` printed {len(followed)} of {len(ids)} decisions")
    print(f"replicas: `log --follow` printed all {len(ids)} decisions, in order")
