"""The airline's records, as its database holds them and its tools' schemas describe them."""

from typing import Literal, NotRequired

# Before Python 3.12, pydantic reads only this TypedDict.
from typing_extensions import TypedDict

Cabin = Literal["basic_economy", "economy", "business"]
FlightType = Literal["one_way", "round_trip"]
FlightStatus = Literal["available", "on time", "delayed", "flying", "landed", "cancelled"]
Insurance = Literal["yes", "no"]


class Name(TypedDict):
    first_name: str
    last_name: str


class Passenger(Name):
    dob: str


class Payment(TypedDict):
    payment_id: str
    amount: int


class PaymentMethod(TypedDict):
    id: str
    source: Literal["credit_card", "gift_card", "certificate"]
    amount: NotRequired[int]
    brand: NotRequired[str]
    last_four: NotRequired[str]


class User(TypedDict):
    user_id: str
    name: Name
    address: dict[str, str | None]
    email: str
    dob: str
    payment_methods: dict[str, PaymentMethod]
    saved_passengers: list[Passenger]
    membership: Literal["regular", "silver", "gold"]
    reservations: list[str]


class Departure(TypedDict):
    status: FlightStatus
    available_seats: NotRequired[dict[Cabin, int]]
    prices: NotRequired[dict[Cabin, int]]
    estimated_departure_time_est: NotRequired[str]
    estimated_arrival_time_est: NotRequired[str]
    actual_departure_time_est: NotRequired[str]
    actual_arrival_time_est: NotRequired[str]


class Schedule(TypedDict):
    flight_number: str
    origin: str
    destination: str
    scheduled_departure_time_est: str
    scheduled_arrival_time_est: str


class Flight(Schedule):
    dates: dict[str, Departure]


class Offer(Schedule):
    date: str
    available_seats: dict[Cabin, int]
    prices: dict[Cabin, int]


class Leg(TypedDict):
    flight_number: str
    date: str


class BookedLeg(Leg):
    origin: str
    destination: str
    price: int


class Reservation(TypedDict):
    reservation_id: str
    user_id: str
    origin: str
    destination: str
    flight_type: FlightType
    cabin: Cabin
    flights: list[BookedLeg]
    passengers: list[Passenger]
    payment_history: list[Payment]
    created_at: str
    total_baggages: int
    nonfree_baggages: int
    insurance: Insurance
    status: NotRequired[Literal["cancelled"]]


class Tables(TypedDict):
    flights: dict[str, Flight]
    users: dict[str, User]
    reservations: dict[str, Reservation]
