"""A guarded Python call with one lookup, against the two SQLite commits that it cannot avoid."""

import importlib
import json
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from .bench import Bench
from .results import realistic_results

ROUNDS, CALLS = 21, 400
PACKAGE = Path(__file__).parents[2] / "python" / "forestall"
POLICY = """
version: 1
lookups:
  reservation: {params: [id]}
gates:
  - name: own_booking
    tools: [change_flights]
    rules:
      - require: reservation(args.reservation_id).user_id == args.user_id
"""


def run(bench: Bench) -> None:
    forestall = _import_release_build(bench)
    reservations = bench.state()["reservations"]
    bookings = list(reservations.values())[:CALLS]
    store = bench.scratch / "decisions.db"
    gates = forestall.load(text=POLICY, lookups={"reservation": reservations.get}, store=store)
    bare = _connect_like_the_store(bench.scratch / "bare.db")
    large = realistic_results(bench, CALLS)
    cases: dict[str, list[Any]] = {
        "5 to 20 kB of objects": large,
        "5 to 20 kB of JSON text": [json.dumps(result) for result in large],
        "a short text": ["Done."] * CALLS,
    }
    for name, results in cases.items():
        guarded = _guarded_calls(gates, bookings, results)
        commits = _bare_commits(bare, bookings, results)
        rounds = [(_time(guarded), _time(commits)) for _ in range(ROUNDS)]
        ratio = median(ours / theirs for ours, theirs in rounds)
        ours, theirs = (median(times) * 1e6 for times in zip(*rounds, strict=True))
        print(f"guard, {name}: {ratio:.1f} times two commits ({ours:.0f} against {theirs:.0f} µs)")


def _import_release_build(bench: Bench) -> Any:
    """The checkout's package is linked to a debug build, so a copy gets the release build."""
    package = bench.scratch / "forestall"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(bench.forestall.with_name("lib_native.so"), package / "_native.abi3.so")
    sys.path.insert(0, str(bench.scratch))
    return importlib.import_module("forestall")


def _connect_like_the_store(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("CREATE TABLE log (body TEXT)")
    return connection


def _guarded_calls(gates: Any, bookings: list[Any], results: list[Any]) -> Callable[[], None]:
    result_of = {one["reservation_id"]: it for one, it in zip(bookings, results, strict=True)}

    def change_flights(reservation_id: str, user_id: str) -> Any:
        return result_of[reservation_id]

    tool = gates.guard(raises=True)(change_flights)

    def calls() -> None:
        with gates.session():
            for booking in bookings:
                tool(booking["reservation_id"], booking["user_id"])

    return calls


def _bare_commits(
    connection: sqlite3.Connection, bookings: list[Any], results: list[Any]
) -> Callable[[], None]:
    """One commit has the record that was looked up, and one the result. Both are text already."""
    texts = [_text(value) for pair in zip(bookings, results, strict=True) for value in pair]

    def commits() -> None:
        for text in texts:
            connection.execute("INSERT INTO log VALUES (?)", (text,))

    return commits


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _time(calls: Callable[[], None]) -> float:
    started = time.perf_counter()
    calls()
    return (time.perf_counter() - started) / CALLS
