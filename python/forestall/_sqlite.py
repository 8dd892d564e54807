"""`sql` lookups on SQLite, through the same library as the program's own connections."""

import math
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from forestall import _closed_wal
from forestall._native import after_query, before_query

_STEPS_BETWEEN_CHECKS = 1000


def run_query(query: dict[str, Any]) -> dict[str, object]:
    """Gives a `Reply`, as `hosted_sqlite.rs` reads it."""
    try:
        before_query()
        deadline = time.monotonic() + query["seconds"]
        return _closed_wal.read(Path(query["file"]), deadline, partial(_reply, query, deadline))
    except sqlite3.Error as error:
        return {"error": [_closed_wal.error_code(error), str(error)]}
    finally:
        after_query()


def _reply(
    query: dict[str, Any], deadline: float, database: sqlite3.Connection
) -> dict[str, object]:
    _confine(database, deadline, query["max_bytes"])
    with closing(database.execute(query["sql"], query["parameters"])) as cursor:
        if cursor.description is None:
            return {"no_columns": None}
        return {"rows": _rows(cursor, query["max_rows"], query["max_bytes"])}


def _confine(database: sqlite3.Connection, deadline: float, max_bytes: int) -> None:
    database.text_factory = partial(str, errors="replace")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max_bytes)
    # A read-only connection would still let `VACUUM INTO` write another file.
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    # Made of built-ins: an interrupt in Python code here would become the query's error.
    lateness = map(deadline.__lt__, iter(time.monotonic, None))
    database.set_progress_handler(lateness.__next__, _STEPS_BETWEEN_CHECKS)


def _rows(cursor: sqlite3.Cursor, max_rows: int, max_bytes: int) -> list[dict[str, object]]:
    """Stops once past a limit, which the engine then reports."""
    names = [column[0] for column in cursor.description]
    rows, size = [], 0
    for cells in cursor:
        rows.append(row := dict(zip(names, map(_cell, cells), strict=True)))
        size += sum(len(cell) for cell in row.values() if isinstance(cell, str))
        if len(rows) > max_rows or size > max_bytes:
            break
    return rows


def _cell(value: object) -> object:
    """Infinities and bytes are spelled as PostgreSQL spells them."""
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
