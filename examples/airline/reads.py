"""The tools that change nothing."""

import ast
import datetime
import operator
from collections.abc import Callable, Iterator

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from database import Database
from records import Flight, FlightStatus, Offer, Reservation, User

OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return -evaluate(operand)
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](evaluate(left), evaluate(right))
    raise SyntaxError("only numbers, parentheses and + - * / are allowed")


def offers_from(db: Database, origin: str, day: datetime.date) -> Iterator[Offer]:
    for flight in db.tables["flights"].values():
        departure = flight["dates"].get(day.isoformat())
        if flight["origin"] == origin and departure and departure["status"] == "available":
            yield Offer(
                flight_number=flight["flight_number"],
                origin=origin,
                destination=flight["destination"],
                scheduled_departure_time_est=flight["scheduled_departure_time_est"],
                scheduled_arrival_time_est=flight["scheduled_arrival_time_est"],
                date=day.isoformat(),
                available_seats=departure["available_seats"],
                prices=departure["prices"],
            )


def add_read_tools(server: MCPServer, db: Database) -> None:
    read_tool = server.tool(annotations=ToolAnnotations(read_only_hint=True))

    @read_tool
    async def get_user_details(user_id: str) -> User:
        """Get a user's profile, payment methods and reservation ids."""
        return db.user(user_id)

    @read_tool
    async def get_reservation_details(reservation_id: str) -> Reservation:
        """Get a reservation."""
        return db.reservation(reservation_id)

    @read_tool
    async def get_flight(flight_number: str) -> Flight:
        """Get a flight's route, times and departures."""
        return db.flight(flight_number)

    @read_tool
    async def get_flight_status(flight_number: str, date: str) -> FlightStatus:
        """Get a flight's status on a date, given as YYYY-MM-DD."""
        return db.departure(flight_number, date)["status"]

    @read_tool
    async def list_all_airports() -> list[str]:
        """List the IATA codes of the airports served."""
        flights = db.tables["flights"].values()
        return sorted({code for f in flights for code in (f["origin"], f["destination"])})

    @read_tool
    async def search_direct_flight(
        origin: str, destination: str, date: datetime.date
    ) -> list[Offer]:
        """Find nonstop flights that are open for booking."""
        return [o for o in offers_from(db, origin, date) if o["destination"] == destination]

    @read_tool
    async def search_onestop_flight(
        origin: str, destination: str, date: datetime.date
    ) -> list[tuple[Offer, Offer]]:
        """Find pairs of connecting flights that are open for booking."""
        pairs: list[tuple[Offer, Offer]] = []
        for first in offers_from(db, origin, date):
            # An overnight flight arrives at a time such as 01:30:00+1.
            arrival, _, days_later = first["scheduled_arrival_time_est"].partition("+")
            day = date + datetime.timedelta(days=int(days_later or 0))
            pairs.extend(
                (first, second)
                for second in offers_from(db, first["destination"], day)
                if second["destination"] == destination
                and second["scheduled_departure_time_est"] >= arrival
            )
        return pairs

    @read_tool
    async def calculate(expression: str) -> float:
        """Work out an arithmetic expression, to two decimal places."""
        try:
            return round(evaluate(ast.parse(expression.strip(), mode="eval").body), 2)
        except (SyntaxError, ArithmeticError) as why:
            raise ToolError(f"Cannot calculate `{expression}`: {why}") from why

    @read_tool
    async def think(thought: str) -> str:
        """Note a thought. Nothing is looked up or changed."""
        return ""

    @read_tool
    async def transfer_to_human_agents(summary: str) -> str:
        """Hand the user over to a person, with a summary of their request."""
        return "Transfer successful"
