"""Two replicas on one PostgreSQL act as one, and outlive its failure."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from postgres_server import Postgres
from service import PATIENCE, Service, wait_until

POLICY = """
version: 1
lock_timeout: 3s
lookups:
  order:
    params: [id]
    sql:
      database: ${SHOP}
      query: select refunded from orders where id = :id
status:
  registry: registry.yaml
gates:
  - name: must_read_before_write
    tools: write
    rules: [{require: "called('read', args)"}]
  - name: one_refund
    tools: refund
    lock: args.id
    rules: [{require: "!order(args.id).refunded"}]
  - name: capped
    tools: tip
    rules: [{require: "size(history.filter(h, h.ok || h.pending)) < 3"}]
  - {name: lenient, tools: browse, on_error: allow, rules: [{require: "true"}]}
  - {name: strict, tools: pay, on_error: reject, rules: [{require: "true"}]}
"""


@pytest.fixture
def postgres(policy, monkeypatch):
    policy.write_text(POLICY)
    with Postgres() as server:
        server.execute("CREATE TABLE orders AS SELECT 'A' AS id, false AS refunded")
        monkeypatch.setenv("SHOP", server.url)
        yield server


@pytest.fixture
def replicas(binary, policy, postgres):
    with (
        Service(binary, policy, store=postgres.url) as one,
        Service(binary, policy, store=postgres.url) as other,
    ):
        yield one, other


def decide(replica, tool, session="s", id="A"):
    reply = replica.post("/v1/calls", {"tool": tool, "args": {"id": id}, "session": session})
    assert reply.status == 200, reply.text
    return reply.json


def report(replica, decision, session="s"):
    reply = replica.post("/v1/results", {"call_id": decision["call_id"], "session": session})
    assert reply.json == {"recorded": True}


def run(*command, input=""):
    done = subprocess.run(
        command, input=input, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode != 1, done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    return done.stdout


def test_a_read_on_one_replica_permits_a_write_on_the_other(replicas):
    one, other = replicas
    assert decide(other, "write")["gate"] == "must_read_before_write"
    report(one, decide(one, "read"))
    assert decide(other, "write")["verdict"] == "allow"
    assert decide(other, "write", id="B")["verdict"] == "reject"


def test_the_cap_counts_across_replicas(replicas):
    verdicts = [decide(replicas[turn % 2], "write")["verdict"] for turn in range(3)]
    assert verdicts == ["reject", "reject", "escalate"]


def test_of_fifty_racing_refunds_one_passes(replicas, postgres):
    def refund(turn):
        replica, session = replicas[turn % 2], str(turn)
        decision = decide(replica, "refund", session)
        assert decision["errors"] == []
        if decision["verdict"] == "allow":
            postgres.execute("UPDATE orders SET refunded = true")
            report(replica, decision, session)
        return decision["verdict"]

    with ThreadPoolExecutor(50) as pool:
        assert sorted(pool.map(refund, range(50))) == ["allow"] + ["reject"] * 49


def test_the_lock_of_a_killed_replica_runs_out(replicas, postgres):
    one, other = replicas
    assert decide(one, "refund")["verdict"] == "allow"
    one.process.kill()
    end = postgres.execute("SELECT expires_at FROM forestall.locks")
    decision = decide(other, "refund", "another")
    assert "may have run" in decision["message"]
    assert time.time() * 1e6 >= int(end)
    assert decide(other, "refund", "another")["verdict"] == "allow"


@pytest.mark.parametrize("outage", [Postgres.crashed, Postgres.hung])
def test_an_outage_under_load_follows_on_error_and_loses_nothing(
    binary, replicas, postgres, outage
):
    stored, waits, done = [], [], threading.Event()

    def load(turn):
        # Callers share sessions, so they also queue for one another.
        tool, on_error = [("browse", "allow"), ("pay", "reject")][turn // 2 % 2]
        while not done.wait(0.01):
            started = time.monotonic()
            decision = decide(replicas[turn % 2], tool, session=tool)
            if decision["id"] is None:
                waits.append(time.monotonic() - started)
                assert decision["verdict"] == on_error
                assert "the PostgreSQL store failed" in decision["errors"][0]["message"]
            else:
                stored.append(decision["id"])

    with ThreadPoolExecutor(32) as pool:
        callers = [pool.submit(load, turn) for turn in range(32)]
        try:
            wait_until(lambda: len(stored) > 100)
            with outage(postgres):
                wait_until(lambda: len(waits) > 200)
                assert [one.get("/readyz").status for one in replicas] == [503, 503]
                assert [one.get("/healthz").status for one in replicas] == [200, 200]
            wait_until(lambda: all(one.get("/readyz").status == 200 for one in replicas))
            before = len(stored)
            wait_until(lambda: len(stored) > before + 100)
        finally:
            done.set()
    for caller in callers:
        caller.result()
    print(f"the longest wait for a decision in the outage: {max(waits):.2f} s")

    log = run(binary, "log", "--json", "--store", postgres.url)
    assert len(set(stored)) == len(stored)
    assert set(stored) <= {json.loads(line)["id"] for line in log.splitlines()}
    assert all("hunter2" not in one.log for one in replicas)


def test_no_session_passes_its_cap_while_postgres_restarts(replicas, postgres):
    allowed, causes, done = [], [], threading.Event()

    def load(turn):
        while not done.wait(0.01):
            decision = decide(replicas[turn % 2], "tip", session=str(turn))
            causes.extend(error["cause"] for error in decision["errors"])
            if decision["verdict"] == "allow":
                allowed.append(turn)

    with ThreadPoolExecutor(24) as pool:
        callers = [pool.submit(load, turn) for turn in range(24)]
        try:
            wait_until(lambda: len(allowed) > 12)
            with postgres.crashed():
                wait_until(lambda: len(causes) > 200)
            wait_until(lambda: all(one.get("/readyz").status == 200 for one in replicas))
        finally:
            done.set()
    for caller in callers:
        caller.result()
    assert set(causes) == {"outside"}
    assert max(allowed.count(turn) for turn in range(24)) <= 3


def test_the_other_commands_share_the_store(binary, policy, postgres):
    store = ["--store", postgres.url]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "write"}}
    server = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    answer = run(binary, "proxy", policy, *store, "--", *server, input=json.dumps(call) + "\n")
    assert "must_read_before_write" in answer
    run(binary, "status", "--config", policy, "--agent", "analyst", "--status", "DONE", *store)

    log = run(binary, "log", "--json", *store).splitlines()
    assert [json.loads(line)["kind"] for line in log] == ["tool", "status"]
    assert "must_read_before_write (enforce) objected" in run(binary, "explain", "1", *store)
    assert "0 would flip, 0 cannot be judged" in run(binary, "replay", policy, *store)
    assert json.loads(run(binary, "log", "--prune", "0s", "--json", *store))["decisions"] == 1


BUDGET = """
version: 1
totals:
  refunded: {tools: refund, key: args.customer, amount: args.amount, window: 24h}
gates:
  - name: daily_budget
    tools: refund
    rules: [{require: "refunded(args.customer) + args.amount <= 500"}]
"""


def test_of_two_hundred_racing_refunds_fifty_fit_the_budget(binary, policy, postgres):
    policy.write_text(BUDGET)
    with (
        Service(binary, policy, store=postgres.url) as one,
        Service(binary, policy, store=postgres.url) as other,
    ):

        def refund(turn):
            args = {"customer": "ann", "amount": 10}
            call = {"tool": "refund", "args": args, "session": str(turn)}
            decision = (one, other)[turn % 2].post("/v1/calls", call).json
            assert decision["errors"] == []
            return decision | {"session": str(turn)}

        def passing(turns):
            with ThreadPoolExecutor(len(turns)) as pool:
                return [it for it in pool.map(refund, turns) if it["verdict"] == "allow"]

        passed = passing(range(200))
        assert len(passed) == 50

        endings = [{"ok": False}, {"no_result": "not_run"}, {"no_result": "unknown"}, {"ok": True}]
        for decision, ending in zip(passed, endings, strict=False):
            names = {key: decision[key] for key in ("call_id", "session")}
            assert other.post("/v1/results", names | ending).status == 200
        assert len(passing(range(200, 220))) == 2
