"""A SQLite file in WAL mode, in a folder that the reader cannot write."""

import fcntl
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from probe import Found, call, found_in, sql, write_policy
from service import wait_until

FOLDER = Path("a 100% odd? #name")
FILE = FOLDER / "bank.db"
BALANCE = "select balance as it from checking"
# Reads one account, counts for a while, and then reads the other.
SLOW_TOTAL = """
with recursive n(i) as (
    select balance from checking union all select i + 1 from n where i < :x)
select min(i) + (select balance from savings where balance < top) as it
from (select min(i) as i, max(i) as top from n)
"""
# The bytes on which a reader holds its lock, as a length and a start.
SHARED_LOCK = (510, 0x40000002)

# Root without this capability heeds a folder's mode, and can still reach the programs in its home.
NO_OVERRIDE = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
PYTHON_CHECK = """
import json, sys, forestall
gates = forestall.load("gates.yaml")
for line in sys.stdin:
    call = json.loads(line)
    decision = gates.session().decide(call["tool"], call["args"])
    errors = [{"message": error.message} for error in decision.errors]
    print(json.dumps({"message": decision.message, "errors": errors}), flush=True)
"""


class Reader:
    def __init__(self, process):
        self.process = process

    def ask(self, x=0):
        self.process.stdin.write(call(x=x))
        self.process.stdin.flush()

    def answer(self):
        return found_in(self.process.stdout.readline())

    def read(self):
        self.ask()
        return self.answer()


@pytest.fixture(params=["command", "python"])
def reading(request, binary):
    """Starts a process that looks up a query, and may not write the folder."""
    command = {
        "command": [binary, "check", "gates.yaml", "--json"],
        "python": [sys.executable, "-c", PYTHON_CHECK],
    }[request.param]
    prefix = NO_OVERRIDE if os.geteuid() == 0 else []

    @contextmanager
    def reading(query, file=FILE):
        write_policy(sql(str(file), query))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(prefix + command, **pipes) as process:
            yield Reader(process)

    return reading


@pytest.fixture(autouse=True)
def _bank(_own_folder_and_settings):
    FOLDER.mkdir()
    with writing() as database:
        database.executescript("""pragma journal_mode = wal;
            create table checking as select 60 as balance;
            create table savings as select 40 as balance""")
    yield
    FOLDER.chmod(0o755)


@contextmanager
def writing():
    """A writer, for whom the folder is writable. Root needs no change of mode for that."""
    if os.geteuid() != 0:
        FOLDER.chmod(0o755)
    with closing(sqlite3.connect(FILE, isolation_level=None, timeout=30)) as database:
        yield database
    FOLDER.chmod(0o555)


def transfer(database):
    database.executescript("""begin;
        update checking set balance = balance - 1; update savings set balance = balance + 1;
        commit""")


def files():
    return sorted(path.name for path in FOLDER.iterdir())


def is_being_read():
    with FILE.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, *SHARED_LOCK)
        except OSError:
            return True
    return False


def test_a_closed_file_is_read_and_nothing_is_made(reading):
    Path("link.db").symlink_to(FILE)
    for file in (FILE, "link.db"):
        with reading(BALANCE, file) as reader:
            assert reader.read() == Found("60")
    assert files() == ["bank.db"]


def test_each_lookup_sees_the_latest_commit(reading):
    with reading(BALANCE) as reader:
        assert reader.read() == Found("60")
        with writing() as database:
            transfer(database)
            assert reader.read() == Found("59")
            transfer(database)
        assert reader.read() == Found("58")


def test_a_writer_that_comes_and_goes_in_mid_query_tears_nothing(reading):
    before = FILE.stat()
    with reading(SLOW_TOTAL) as reader:
        reader.ask(x=1_000_000)
        wait_until(is_being_read)
        with writing() as database:
            for _ in range(20):
                transfer(database)
                database.execute("pragma wal_checkpoint")
        # As on a file system whose clock is too coarse to show the change.
        os.utime(FILE, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert reader.answer() == Found("100")


def test_commits_that_cannot_be_read_are_an_error_and_not_a_stale_answer(reading):
    with writing() as database:
        transfer(database)
        copy = "cp bank.db copy.db && cp bank.db-wal copy.db-wal"
        subprocess.run(copy, shell=True, cwd=FOLDER, check=True)
    with reading(BALANCE, FOLDER / "copy.db") as reader:
        assert "cannot open the SQLite file" in reader.read().error


def test_a_query_still_only_reads(reading):
    with reading("delete from checking returning balance") as reader:
        assert "the query must only read" in reader.read().error
