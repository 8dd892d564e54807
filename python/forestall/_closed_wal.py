"""Reading a SQLite database in WAL mode from a folder that we cannot write.

This follows `closed_wal.rs` step by step, which says why the answer is never stale or torn.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

Reply = dict[str, object]
Query = Callable[[sqlite3.Connection], Reply]

_LONGEST_WAIT_SECONDS = 3600
_PAUSE_SECONDS = 0.002
_MAX_TRIES_BESIDE_A_WRITER = 100
_LACKS_WAL_FILES = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY_CANTINIT,
    sqlite3.SQLITE_READONLY_DIRECTORY,
    sqlite3.SQLITE_READONLY_RECOVERY,
)


def read(path: Path, deadline: float, query: Query) -> Reply:
    """Runs `query` on a read-only connection, and again if a writer may have spoiled its answer."""
    tries = 0
    while True:
        wait = min(deadline - time.monotonic(), _LONGEST_WAIT_SECONDS)
        with _open(path, "mode=ro", wait) as database:
            try:
                return query(database)
            except sqlite3.Error as error:
                if error_code(error) not in _LACKS_WAL_FILES:
                    raise
                failure = error
        file = path.resolve()
        with _open(file, "mode=ro") as lock:
            code = _lock_shared(lock)
            if code == sqlite3.SQLITE_IOERR_LOCK:
                if (reply := _read_unless_written(file, query)) is not None:
                    return reply
                tries += 1
            elif code != sqlite3.SQLITE_BUSY:
                raise failure
        if tries == _MAX_TRIES_BESIDE_A_WRITER or time.monotonic() > deadline:
            raise failure
        time.sleep(_PAUSE_SECONDS)


def error_code(error: sqlite3.Error) -> int:
    """An error that the `sqlite3` module raises by itself has no code."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)


def _open(path: Path, options: str, wait: float = 0) -> closing[sqlite3.Connection]:
    address = f"{path.as_uri()}?{options}"
    return closing(sqlite3.connect(address, timeout=wait, isolation_level=None, uri=True))


def _lock_shared(database: sqlite3.Connection) -> int:
    """Gives `SQLITE_IOERR_LOCK` if SQLite took a shared lock, failed to raise it, and kept it."""
    try:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version")
    except sqlite3.Error as error:
        return error_code(error)
    return sqlite3.SQLITE_OK


def _read_unless_written(file: Path, query: Query) -> Reply | None:
    """`None` if a writer has the database open, or came during the query."""
    before = _closed_at(file)
    if before is None:
        return None
    try:
        with _open(file, "mode=ro&immutable=1") as database:
            reply = query(database)
    except sqlite3.Error:
        if _closed_at(file) == before:
            raise
        return None
    return reply if _closed_at(file) == before else None


def _closed_at(file: Path) -> int | None:
    """When the file last changed, unless a writer has it open."""
    try:
        return None if Path(f"{file}-wal").exists() else file.stat().st_mtime_ns
    except OSError:
        return None
