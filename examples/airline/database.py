"""The airline's database: finding records, and changing them all or not at all."""

import json
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypeVar

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import TypeAdapter

from records import Departure, Flight, Reservation, Tables, User

Record = TypeVar("Record")


def find(table: Mapping[str, Record], kind: str, key: str) -> Record:
    if key not in table:
        # The policy's lookups read "not found" as a missing record, not as a failure.
        raise ToolError(f"{kind} {key} not found")
    return table[key]


def unused_id(pattern: str, taken: Container[str]) -> str:
    return next(key for key in map(pattern.format, count(1)) if key not in taken)


class Database:
    def __init__(self, source: Path, save_to: Path | None) -> None:
        self._committed = source.read_text(encoding="utf-8-sig")
        self._save_to = save_to
        self.tables: Tables = json.loads(self._committed)
        TypeAdapter(Tables).validate_python(self.tables)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Saves the block's changes, or undoes them if it raises."""
        try:
            yield
            text = json.dumps(self.tables, indent=2) + "\n"
            if self._save_to:
                draft = self._save_to.with_name(self._save_to.name + ".tmp")
                draft.write_text(text, encoding="utf-8")
                draft.replace(self._save_to)
            self._committed = text
        except Exception:
            self.tables = json.loads(self._committed)
            raise

    def user(self, user_id: str) -> User:
        return find(self.tables["users"], "User", user_id)

    def reservation(self, reservation_id: str) -> Reservation:
        return find(self.tables["reservations"], "Reservation", reservation_id)

    def flight(self, flight_number: str) -> Flight:
        return find(self.tables["flights"], "Flight", flight_number)

    def departure(self, flight_number: str, date: str) -> Departure:
        return find(self.flight(flight_number)["dates"], f"Flight {flight_number} on", date)
