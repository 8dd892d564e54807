"""Tool results of a realistic size."""

import json
from itertools import cycle
from typing import Any

from .bench import Bench

SMALLEST, LARGEST = 5_000, 20_000


def realistic_results(bench: Bench, count: int) -> list[Any]:
    """Lists of reservations, as a search gives them, spread evenly over 5 to 20 kB of JSON."""
    bookings = cycle(bench.state()["reservations"].values())
    results = []
    for number in range(count):
        wanted = SMALLEST + (LARGEST - SMALLEST) * number // count
        found, size = [], 0
        while size < wanted:
            found.append(next(bookings))
            size += len(json.dumps(found[-1], separators=(",", ":")))
        results.append({"reservations": found})
    return results
