"""The tools that change the database.

Like the benchmark's, they check seats, balances and totals, and leave the airline's rules to the
agent. None of them awaits, so each runs to its end before the next begins.
"""

from datetime import datetime

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from database import Database, find, unused_id
from records import (
    BookedLeg,
    Cabin,
    FlightType,
    Insurance,
    Leg,
    Passenger,
    Payment,
    PaymentMethod,
    Reservation,
    User,
)

DOLLARS_PER_BAG = 50
INSURANCE_DOLLARS_PER_PASSENGER = 30


def quote(db: Database, leg: Leg, cabin: Cabin, seats: int) -> BookedLeg:
    number, date = leg["flight_number"], leg["date"]
    flight, departure = db.flight(number), db.departure(number, date)
    if departure["status"] != "available":
        raise ToolError(f"Flight {number} is not available on {date}")
    if departure["available_seats"][cabin] < seats:
        raise ToolError(f"Flight {number} has too few {cabin} seats on {date}")
    return BookedLeg(
        origin=flight["origin"],
        destination=flight["destination"],
        flight_number=number,
        date=date,
        price=departure["prices"][cabin],
    )


def fare(legs: list[BookedLeg], seats: int) -> int:
    return seats * sum(leg["price"] for leg in legs)


def charge(user: User, payment_id: str, amount: int) -> PaymentMethod:
    method = find(user["payment_methods"], "Payment method", payment_id)
    if "amount" in method:
        if method["amount"] < amount:
            raise ToolError(f"{payment_id} holds ${method['amount']}, not ${amount}")
        method["amount"] -= amount
    return method


def settle_change(db: Database, reservation: Reservation, payment_id: str, amount: int) -> None:
    if charge(db.user(reservation["user_id"]), payment_id, amount)["source"] == "certificate":
        raise ToolError("A certificate cannot pay for a change")
    if amount:
        reservation["payment_history"].append(Payment(payment_id=payment_id, amount=amount))


def add_write_tools(server: MCPServer, db: Database, now: datetime | None) -> None:
    @server.tool()
    async def book_reservation(
        user_id: str,
        origin: str,
        destination: str,
        flight_type: FlightType,
        cabin: Cabin,
        flights: list[Leg],
        passengers: list[Passenger],
        payment_methods: list[Payment],
        total_baggages: int,
        nonfree_baggages: int,
        insurance: Insurance,
    ) -> Reservation:
        """Book a trip. The payments must add up to its fares, paid bags and insurance."""
        with db.transaction():
            user, seats = db.user(user_id), len(passengers)
            legs = [quote(db, leg, cabin, seats) for leg in flights]
            price = fare(legs, seats) + DOLLARS_PER_BAG * nonfree_baggages
            if insurance == "yes":
                price += INSURANCE_DOLLARS_PER_PASSENGER * seats
            paid = sum(payment["amount"] for payment in payment_methods)
            if paid != price:
                raise ToolError(f"The trip costs ${price}, but the payments add up to ${paid}")
            for payment in payment_methods:
                if charge(user, **payment)["source"] == "certificate":
                    del user["payment_methods"][payment["payment_id"]]
            for leg in legs:
                db.departure(leg["flight_number"], leg["date"])["available_seats"][cabin] -= seats
            reservation = Reservation(
                reservation_id=unused_id("NEW{:03}", db.tables["reservations"]),
                user_id=user_id,
                origin=origin,
                destination=destination,
                flight_type=flight_type,
                cabin=cabin,
                flights=legs,
                passengers=passengers,
                payment_history=payment_methods,
                created_at=(now or datetime.now().astimezone()).isoformat(timespec="seconds"),
                total_baggages=total_baggages,
                nonfree_baggages=nonfree_baggages,
                insurance=insurance,
            )
            db.tables["reservations"][reservation["reservation_id"]] = reservation
            user["reservations"].append(reservation["reservation_id"])
            return reservation

    @server.tool()
    async def cancel_reservation(reservation_id: str) -> Reservation:
        """Cancel a reservation and refund its payments."""
        with db.transaction():
            reservation = db.reservation(reservation_id)
            reservation["payment_history"] += [
                Payment(payment_id=payment["payment_id"], amount=-payment["amount"])
                for payment in reservation["payment_history"]
            ]
            reservation["status"] = "cancelled"
            return reservation

    @server.tool()
    async def update_reservation_flights(
        reservation_id: str, cabin: Cabin, flights: list[Leg], payment_id: str
    ) -> Reservation:
        """Change the cabin or flights. List the whole trip, with the flights that stay."""
        with db.transaction():
            reservation = db.reservation(reservation_id)
            seats, before = len(reservation["passengers"]), reservation["flights"]
            # A flight keeps its old price unless the cabin changes.
            kept = before if cabin == reservation["cabin"] else []
            booked = {(leg["flight_number"], leg["date"]): leg for leg in kept}
            legs = [
                booked.get((leg["flight_number"], leg["date"])) or quote(db, leg, cabin, seats)
                for leg in flights
            ]
            settle_change(db, reservation, payment_id, fare(legs, seats) - fare(before, seats))
            reservation.update({"cabin": cabin, "flights": legs})
            return reservation

    @server.tool()
    async def update_reservation_baggages(
        reservation_id: str, total_baggages: int, nonfree_baggages: int, payment_id: str
    ) -> Reservation:
        """Set the number of checked bags, and how many of them are paid for."""
        with db.transaction():
            reservation = db.reservation(reservation_id)
            added = max(0, nonfree_baggages - reservation["nonfree_baggages"])
            settle_change(db, reservation, payment_id, DOLLARS_PER_BAG * added)
            reservation["total_baggages"] = total_baggages
            reservation["nonfree_baggages"] = nonfree_baggages
            return reservation

    @server.tool()
    async def update_reservation_passengers(
        reservation_id: str, passengers: list[Passenger]
    ) -> Reservation:
        """Replace the passengers' details."""
        with db.transaction():
            reservation = db.reservation(reservation_id)
            seats = len(reservation["passengers"])
            if len(passengers) != seats:
                raise ToolError(f"The number of passengers is {seats}, not {len(passengers)}")
            reservation["passengers"] = passengers
            return reservation

    @server.tool()
    async def send_certificate(user_id: str, amount: int) -> str:
        """Give a user a travel certificate for an amount in dollars."""
        with db.transaction():
            saved = db.user(user_id)["payment_methods"]
            certificate = unused_id("certificate_{}", saved)
            saved[certificate] = PaymentMethod(id=certificate, source="certificate", amount=amount)
            return f"Sent {certificate}, worth ${amount}, to {user_id}."
