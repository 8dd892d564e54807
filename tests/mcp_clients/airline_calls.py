"""Calls on the made-up airline, each with the gate that should object to it."""

NORA, TESS = "nora_quill_2041", "tess_okoro_5518"
PASSENGER = {"first_name": "Nora", "last_name": "Quill", "dob": "1988-03-09"}


def leg(flight_number, day):
    return {"flight_number": flight_number, "date": f"2024-05-{day}"}


def book(payment_id="credit_card_1001", amount=140, **changes):
    return "book_reservation", {
        "user_id": NORA,
        "origin": "BOS",
        "destination": "ORD",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": [leg("FS101", 20)],
        "passengers": [PASSENGER],
        "payment_methods": [{"payment_id": payment_id, "amount": amount}],
        "total_baggages": 0,
        "nonfree_baggages": 0,
        "insurance": "no",
        **changes,
    }


def cancel(reservation_id):
    return "cancel_reservation", {"reservation_id": reservation_id}


def change_flights(reservation_id, cabin, *flights, payment_id="credit_card_1001"):
    return "update_reservation_flights", {
        "reservation_id": reservation_id,
        "cabin": cabin,
        "flights": list(flights),
        "payment_id": payment_id,
    }


def change_bags(total, paid, payment_id="credit_card_1001"):
    return "update_reservation_baggages", {
        "reservation_id": "QX41ZP",
        "total_baggages": total,
        "nonfree_baggages": paid,
        "payment_id": payment_id,
    }


def change_passengers(*passengers):
    args = {"reservation_id": "QX41ZP", "passengers": list(passengers)}
    return "update_reservation_passengers", args


def certificate(user_id, amount):
    return "send_certificate", {"user_id": user_id, "amount": amount}


# The writes that go through come last, because a snapshot does not follow them.
GATED_CALLS = [
    ("well_formed_call", ("cancel_reservation", {})),
    ("known_user", certificate("nobody", 100)),
    ("active_reservation", cancel("ABSENT")),
    ("active_reservation", cancel("VD35JE")),
    ("cancellation_eligibility", cancel("QX41ZP")),
    ("cancellation_eligibility", cancel("FL08WN")),
    ("basic_economy", change_flights("BE52LN", "basic_economy", leg("FS301", 24))),
    ("cabin_change", change_flights("FL08WN", "economy", leg("FS101", 13), leg("FS102", 20))),
    ("bookable_flights", book(flights=[leg("FS101", 13)])),
    ("bookable_flights", book(flights=[leg("FS101", 31)])),
    ("bookable_flights", book(flights=[leg("FS999", 20)])),
    ("trip_route", book(flights=[leg("FS301", 20)])),
    ("passenger_limit", book(passengers=[PASSENGER] * 6)),
    ("passenger_count", change_passengers(PASSENGER, PASSENGER)),
    ("baggage_allowance", change_bags(3, 0)),
    ("no_bag_removal", change_bags(0, 0)),
    ("payment_mix", book(payment_id="credit_card_3001")),
    (
        "flight_change_payment",
        change_flights("QX41ZP", "economy", leg("FS101", 24), payment_id="x"),
    ),
    ("compensation", certificate(TESS, 500)),
    ("must_read_before_write", cancel("MB77KD")),
    (None, book()),
    (None, certificate(TESS, 200)),
    ("compensation", certificate(TESS, 200)),
]
