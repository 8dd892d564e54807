"""Lookups and the store through PgBouncer in transaction mode."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from postgres_server import SCRIPT, Postgres
from probe import Found, call, check, look_up, sql, write_policy
from psql import psql
from service import Service, wait_until

SCHEMA = """
create type state as enum ('open', 'shipped');
create type size as (width int, height int);
create domain code as text not null;
create table orders as select 'open'::state as state, 'A' as it;
"""
# What the next client of the server's connection would find there.
LEFT_BEHIND = """select name from pg_prepared_statements
                 union select name from pg_settings where source = 'session'
                     and name not in ('application_name', 'client_encoding', 'TimeZone')
                 union select locktype from pg_locks where locktype = 'advisory'"""
POLICY = """
version: 1
gates:
  - {name: once, tools: pay, lock: "'till'", rules: [{require: "!called('pay')"}]}
"""


@pytest.fixture
def server():
    with Postgres() as server:
        server.execute(SCHEMA)
        yield server


@contextmanager
def pooler(server, connections):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"postgres://tester:hunter2@127.0.0.1:{port}/postgres"
    command = [SCRIPT, "pooler", str(port), str(server.port), str(connections)]
    with subprocess.Popen(command, cwd=server.folder) as process:
        try:
            wait_until(lambda: psql(url, "select 1"))
            yield url
        finally:
            process.kill()


def test_lookups_on_types_of_the_users_own_leave_nothing_behind(binary, server):
    with pooler(server, connections=1) as url:
        for query, x, expected in [
            ("select it from orders where state = :x", "open", "A"),
            ("select it from orders where state = any(:x)", ["shipped", "open"], "A"),
            ("select (:x::size).height as it", "(1,2)", "2"),
            ("select :x::code as it", "B", "B"),
            ("select jsonb_typeof(:x) as it", "open", "string"),
            ("select jsonb_typeof(:x) as it", ["open"], "array"),
        ]:
            assert look_up(binary, sql(url, query), x=x) == [Found(expected)]
            assert psql(url, LEFT_BEHIND) == ""


def test_a_failed_lookup_leaves_nothing_behind(binary, server):
    with pooler(server, connections=1) as url:
        for lookup, error in [
            (sql(url, "select it from orders where state = :x"), "invalid input value for enum"),
            (sql(url, "select it from nowhere where state = :x"), '"nowhere" does not exist'),
            (sql(url, "select pg_sleep(60), :x as it", timeout="200ms"), "200ms|timeout"),
        ]:
            [found] = look_up(binary, lookup, x="lost")
            assert any(words in found.error for words in error.split("|")), found
            assert psql(url, LEFT_BEHIND) == ""


def test_many_processes_look_up_through_few_connections(binary, server):
    with pooler(server, connections=2) as url, ThreadPoolExecutor(6) as threads:
        write_policy(sql(url, "select it from orders where state = :x"))
        runs = threads.map(lambda _: check(binary, [call(x="open")] * 20), range(6))
        assert list(runs) == [[Found("A")] * 20] * 6


@pytest.mark.parametrize("connections", [1, 4])
def test_replicas_share_a_store(binary, server, connections):
    Path("gates.yaml").write_text(POLICY)
    with (
        pooler(server, connections) as url,
        Service(binary, "gates.yaml", store=url) as one,
        Service(binary, "gates.yaml", store=url) as other,
        ThreadPoolExecutor(8) as threads,
    ):

        def pay(turn):
            replica, session = [one, other][turn % 2], str(turn // 2)
            decision = replica.post("/v1/calls", {"tool": "pay", "session": session}).json
            assert decision["errors"] == []
            if decision["verdict"] == "allow":
                replica.post("/v1/results", {"call_id": decision["call_id"], "session": session})
            return decision["verdict"]

        assert sorted(threads.map(pay, range(20))) == ["allow"] * 10 + ["reject"] * 10
        assert psql(url, "select count(*) from forestall.decisions") == "20"
        assert psql(url, LEFT_BEHIND) == ""
