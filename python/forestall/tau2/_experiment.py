"""Runs the trials that the results files still lack."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from forestall._native import Arm
    from forestall.tau2._benchmark import Benchmark
    from forestall.tau2._results import Results


def run_missing(
    benchmark: Benchmark, results: Mapping[Arm, Results], *, trials: int, concurrency: int
) -> int:
    """Saves each trial as it ends. Returns how many could not be run, and were left unsaved."""
    # Arms take turns, so that an endpoint that drifts affects them all alike.
    wanted = list(product(range(trials), benchmark.tasks, results))
    missing = [(arm, task, n) for n, task, arm in wanted if not results[arm].has(task.id, n)]
    print(f"{len(missing)} of {len(wanted)} trials to run", flush=True)
    failures = 0
    pool = ThreadPoolExecutor(concurrency)
    try:
        running = {pool.submit(benchmark.run, *one): one for one in missing}
        for future in as_completed(running):
            arm, task, trial = running[future]
            place = f"{arm.name}, task {task.id}, trial {trial}"
            if error := future.exception():
                failures += 1
                print(f"error: {place}: {type(error).__name__}: {error}", file=sys.stderr)
                continue
            simulation = future.result()
            results[arm].add(task.model_dump(mode="json"), simulation)
            gates = "".join(f", {gate} fired" for gate in simulation.get("fired", ()))
            print(f"{place}: reward {simulation['reward_info']['reward']:g}{gates}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    return failures
