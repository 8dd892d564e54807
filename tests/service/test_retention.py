"""`--retain` prunes while `serve` or `proxy` runs."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from postgres_server import Postgres
from service import PATIENCE, Service, wait_until

LONG_AGO = "2020-01-01T00:00:00Z"


def pay(service, session=None):
    reply = service.post("/v1/calls", {"tool": "pay", "args": {"amount": 101}, "session": session})
    assert reply.json["id"] is not None, reply.text
    return reply.json["id"]


def logged(binary, store):
    log = subprocess.check_output([binary, "log", "--json", "--store", store], text=True)
    return [json.loads(line)["id"] for line in log.splitlines()]


@pytest.fixture
def aged(binary, policy, tmp_path):
    """A store whose first two decisions are old, and whose last two are not."""
    store = tmp_path / "aged.db"
    with Service(binary, policy, "--now", LONG_AGO, store=store) as service:
        assert [pay(service), pay(service, "idle"), pay(service, "live")] == [1, 2, 3]
    with Service(binary, policy, store=store) as service:
        assert pay(service) == 4
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE sessions SET active_at = 0 WHERE id = 'idle'")
    return store


def test_serve_prunes_only_if_asked(binary, policy, aged):
    with Service(binary, policy, store=aged) as service:
        assert pay(service) == 5
    assert logged(binary, aged) == [1, 2, 3, 4, 5]
    with Service(binary, policy, "--retain", "30d", store=aged) as service:
        service.wait_for("pruned the store decisions=2 calls=0 sessions=1")
        assert logged(binary, aged) == [3, 4, 5]
        assert service.get("/v1/report").json["gates"][0]["fires"] == 3


def test_the_proxy_takes_the_period_from_the_environment(binary, policy, aged, monkeypatch):
    monkeypatch.setenv("FORESTALL_RETAIN", "30d")
    server = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    command = [binary, "proxy", policy, "--store", aged, "--", *server]
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        wait_until(lambda: logged(binary, aged) == [3, 4])


def test_replicas_keep_pruning_side_by_side(binary, policy):
    with (
        Postgres() as postgres,
        Service(binary, policy, "--retain", "1s", store=postgres.url) as one,
        Service(binary, policy, "--retain", "1s", store=postgres.url) as other,
    ):
        kept = []
        for _ in range(2):
            for replica in [one, other] * 40:
                pay(replica)
            kept.append(pay(one, "live"))
            wait_until(lambda: logged(binary, postgres.url) == kept)
        assert other.get("/v1/report").json["gates"][0]["fires"] == 2
        assert "not pruned" not in one.log + other.log


@pytest.mark.parametrize("period", ["0s", "-30d", "30", "2027-01-31"])
def test_a_period_that_is_no_age_is_refused(binary, policy, period):
    command = [binary, "serve", policy, "--listen", "127.0.0.1:0", f"--retain={period}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert done.returncode != 0
    assert "expected an age of a second or more, such as `12h` or `30d`" in done.stderr
