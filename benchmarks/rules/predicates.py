"""The two rules as plain Python. The benchmark asks for each timing over standard input."""

import json
import sys
import time
from datetime import datetime, timedelta
from typing import Any

NOW = datetime.fromisoformat("2024-05-15T15:00:00")
DAY = timedelta(hours=24)


def cancel(args: Any, state: Any) -> bool:
    booking = state["reservations"][args["reservation_id"]]
    flights = state["flights"]
    statuses = [
        flights[f["flight_number"]]["dates"][f["date"]]["status"] for f in booking["flights"]
    ]
    return (
        "flying" not in statuses
        and "landed" not in statuses
        and (
            NOW - datetime.fromisoformat(booking["created_at"]) <= DAY
            or booking["cabin"] == "business"
            or booking["insurance"] == "yes"
            or "cancelled" in statuses
        )
    )


def book(args: Any, state: Any) -> bool:
    saved = state["users"][args["user_id"]]["payment_methods"]
    used = args["payment_methods"]
    sources = [saved[p["payment_id"]]["source"] for p in used if p["payment_id"] in saved]
    return (
        len(sources) == len(used)
        and sources.count("certificate") <= 1
        and sources.count("credit_card") <= 1
        and sources.count("gift_card") <= 3
    )


def main() -> None:
    job = json.loads(sys.stdin.readline())
    rule = cancel if job["tool"] == "cancel_reservation" else book
    state, calls = job["state"], job["calls"]
    for _ in sys.stdin:
        started = time.perf_counter()
        verdicts = [rule(args, state) for args in calls]
        print(json.dumps([time.perf_counter() - started, verdicts]), flush=True)


if __name__ == "__main__":
    main()
