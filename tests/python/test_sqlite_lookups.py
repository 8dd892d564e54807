"""`sql` lookups on a SQLite file that the program has open too."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import forestall

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n)"


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    folder = tmp_path / "a 100% odd? #name"
    folder.mkdir()
    monkeypatch.chdir(folder)
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as database:
        database.execute("create table accounts as select 'ada' as name, 100 as balance")
        yield database


def quoting(query="select balance from accounts", file="shop.db", many=False, **lookup):
    """A session whose gate rejects each call with the query's answer."""
    lookup |= {"params": ["x"], "sql": {"database": file, "query": query, "many": many}}
    rule = {"require": "fact(args.x) == 0", "message": "${fact(args.x)}"}
    gate = {"name": "g", "tools": "t", "rules": [rule]}
    Path("gates.yaml").write_text(
        json.dumps({"version": 1, "lookups": {"fact": lookup}, "gates": [gate]})
    )
    return forestall.load("gates.yaml").session()


def in_another_process(sql):
    script = f"import sqlite3; sqlite3.connect('shop.db', timeout=0).executescript({sql!r}).close()"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr


def test_a_lookup_leaves_the_program_its_locks(database):
    database.execute("begin immediate")
    assert "100" in quoting().decide("t", {"x": 0}).message
    assert "database is locked" in in_another_process("update accounts set balance = 0")


def test_a_lookup_sees_the_programs_writes_after_another_process_has_left(database):
    database.executescript("pragma journal_mode = wal; update accounts set balance = 90")
    assert "90" in quoting().decide("t", {"x": 0}).message
    assert in_another_process("select * from accounts") == ""
    database.execute("update accounts set balance = 10")
    assert "10" in quoting().decide("t", {"x": 0}).message


def test_the_database_stays_beside_the_policy_when_the_program_moves(monkeypatch):
    session = quoting()
    monkeypatch.chdir("..")
    assert "100" in session.decide("t", {"x": 0}).message


@pytest.mark.parametrize(
    ("query", "x", "options", "expected"),
    [
        ("select * from accounts where name = :x and :x = 'ada'", "ada", {}, "100"),
        ("select * from accounts where name = :x", "' or 1", {}, "null"),
        ("select * from accounts where name = :x", "bob", {"many": True}, "[]"),
        *[
            ("select typeof(:x) as kind, :x as x", x, {}, kind)
            for x, kind in [(7.0, "integer"), (0.5, "real"), (True, "integer"), (2**70, "text")]
        ],
        ("select json_array_length(:x) as n", [1, 2, 3], {}, "3"),
        ("select x'00ff' as a, -9e999 as b, cast(x'61ff' as text) as c", 0, {}, "-Infinity"),
        ("select 1 union select 2", 0, {}, "more than one row"),
        (f"{ENDLESS} select i from n", 0, {"many": True}, "10000 rows"),
        (f"{ENDLESS} select zeroblob(1000000) as b from n", 0, {"many": True}, "4 MiB"),
        ("select zeroblob(5000000)", 0, {}, "4 MiB"),
        (f"{ENDLESS} select max(i) from n", 0, {"timeout": "50ms"}, "longer than 50ms"),
        ("select * from nowhere", 0, {}, "no such table"),
        ("select * from nowhere", 0, {"not_found": "^no such table"}, "null"),
        ("select 1", 0, {"file": "missing.db"}, "cannot open the SQLite file `missing.db`"),
        ("delete from accounts returning name", 0, {}, "must only read"),
        ("begin", 0, {}, "must only read"),
    ],
)
def test_python_and_the_command_get_the_same_answer(binary, query, x, options, expected):
    def said(message, errors):
        return errors[0] if errors else message

    session, call = quoting(query, **options), json.dumps({"tool": "t", "args": {"x": x}})
    command = [binary, "check", "gates.yaml", "--json"]
    theirs = json.loads(subprocess.run(command, input=call, capture_output=True, text=True).stdout)
    answer = said(theirs["message"], [error["message"] for error in theirs["errors"]])
    assert expected in answer
    for ours in (session.decide("t", {"x": x}), asyncio.run(session.adecide("t", {"x": x}))):
        assert said(ours.message, [error.message for error in ours.errors]) == answer


def test_a_query_cannot_write_another_file():
    assert quoting("vacuum into 'copy.db'").decide("t", {"x": 0}).errors
    assert not Path("copy.db").exists()
