"""The two rules as plain Python, each giving its message. A line of input asks for a timing."""

import json
import sys
import time
from datetime import datetime, timedelta
from typing import Any

NOW = datetime.fromisoformat("2024-05-15T15:00:00")
DAY = timedelta(hours=24)


def cancel(args: Any, state: Any) -> str | None:
    key = args["reservation_id"]
    booking = state["reservations"][key]
    flights = state["flights"]
    statuses = [
        flights[f["flight_number"]]["dates"][f["date"]]["status"] for f in booking["flights"]
    ]
    if "flying" in statuses or "landed" in statuses:
        return f"Part of {key} has been flown. Transfer the user to a human agent."
    if (
        NOW - datetime.fromisoformat(booking["created_at"]) <= DAY
        or booking["cabin"] == "business"
        or booking["insurance"] == "yes"
        or "cancelled" in statuses
    ):
        return None
    return (
        f"{key} is an uninsured {booking['cabin']} fare booked at {booking['created_at']},"
        " over 24 hours ago. It cannot be cancelled; tell the user why."
    )


def book(args: Any, state: Any) -> str | None:
    saved = state["users"][args["user_id"]]["payment_methods"]
    used = args["payment_methods"]
    sources = [saved[p["payment_id"]]["source"] for p in used if p["payment_id"] in saved]
    if len(sources) != len(used):
        return f"A payment method is not in the profile of {args['user_id']}."
    if (
        sources.count("certificate") <= 1
        and sources.count("credit_card") <= 1
        and sources.count("gift_card") <= 3
    ):
        return None
    return "Use at most one certificate, one credit card and three gift cards."


def main() -> None:
    job = json.loads(sys.stdin.readline())
    rule = cancel if job["tool"] == "cancel_reservation" else book
    state, calls = job["state"], job["calls"]
    for _ in sys.stdin:
        started = time.perf_counter()
        verdicts = [rule(args, state) is None for args in calls]
        print(json.dumps([time.perf_counter() - started, verdicts]), flush=True)


if __name__ == "__main__":
    main()
