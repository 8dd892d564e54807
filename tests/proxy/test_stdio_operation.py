"""Starting, stopping, reloading, and failures around the proxy."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from stdio_rig import PATIENCE, POLICY, call, request, response, text, text_of, verdict_of


def test_an_edit_governs_the_next_call_and_a_broken_one_changes_nothing(rig, policy_file):
    rig.exchange(call(1, "pay", amount=50), text("paid"))
    policy_file.write_text(POLICY.replace("<= 100", "<= 10"))
    assert verdict_of(rig.ask(call(2, "pay", amount=50))) == "reject"
    policy_file.write_text(POLICY + "mdoe: warn\n")
    assert "the version before it stays" in rig.log.until("`mdoe`")
    assert verdict_of(rig.ask(call(3, "pay", amount=50))) == "reject"
    policy_file.write_text(POLICY)
    rig.exchange(call(4, "pay", amount=50), text("paid"))


def test_a_gate_or_lookup_that_names_no_tool_is_reported(rig):
    rig.exchange(request(1, "tools/list"), {"tools": [{"name": "pay"}], "nextCursor": "2"})
    rig.exchange(request(2, "tools/list", cursor="2"), {"tools": [{"name": "refunds"}]})
    report = rig.log.until("no tool of the server")
    assert "gate `covered_refund` names `refund`" in report
    assert "`refunds`" in report
    rig.log.until("lookup `balance` names `get_balance`, which is no tool of the server")


def test_the_proxy_lists_the_tools_if_the_client_does_not(start):
    rig = start(POLICY.replace("tools: pay", "tools: pay_*"))
    rig.exchange(call(1, "read"), text("first"))
    listing = json.loads(rig.server.listings.get(timeout=PATIENCE))
    rig.server.answer(listing, {"tools": [{"name": "pay"}]})
    rig.log.until("gate `payment_cap` matches no tool of the server")
    rig.assert_quiet()


def test_a_failing_store_is_reported_and_the_rules_still_hold(start, store):
    store.write_text("not a database, " * 100)
    rig = start()
    rig.exchange(call(1, "pay", amount=1), text("paid"))
    assert "file is not a database" in rig.log.until("a gate could not be evaluated")
    assert text_of(rig.ask(call(2, "pay", amount=500))) == "500 is over 100. Pay less."


def test_a_failing_store_blocks_gated_calls_under_on_error_reject(start, store):
    store.mkdir()
    rig = start(POLICY + "on_error: reject\n")
    assert verdict_of(rig.ask(call(1, "pay", amount=1))) == "reject"
    rig.exchange(call(2, "read"), text("first"))
    store.rmdir()
    rig.exchange(call(3, "pay", amount=1), text("paid"))


@pytest.mark.parametrize("killed_after", [1, 40, 200])
def test_after_a_kill_under_load_every_call_that_ran_is_stored(
    start, store, decisions, killed_after
):
    rig = start()
    rig.client.send(*[call(id, "pay", amount=1, number=id) for id in range(500)])
    reached = set()
    for _ in range(killed_after):
        asked = rig.server.receive()
        reached.add(asked["id"])
        rig.server.answer(asked, text("paid"))
    rig.process.kill()
    reached.update(json.loads(line)["id"] for line in iter(rig.server.line, b""))

    assert reached <= {decision["args"]["number"] for decision in decisions()}
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    start().exchange(call(1, "pay", amount=1), text("paid"))


def test_calls_sent_just_before_the_input_ends_are_answered(rig):
    refund = call(1, "refund", account="a", amount=5)
    rig.client.send(refund)
    rig.process.stdin.close()
    rig.server.answer(rig.server.receive(), text("5"))
    assert rig.server.receive() == refund
    rig.server.answer(refund, text("refunded"))
    assert rig.stop() == 0
    assert rig.client.receive() == response(1, text("refunded"))


def test_a_crash_of_the_server_ends_the_proxy_after_its_last_words(rig):
    rig.forward(call(1, "read"))
    rig.server.answer({"id": 1}, text("last"))
    rig.server.write(b"crash\n")
    assert text_of(rig.client.receive()) == "last"
    assert rig.client.line() == b""
    assert rig.process.wait(PATIENCE) == 1
    rig.log.until("the server ended with exit status: 7")


@pytest.mark.parametrize(
    ("policy", "server", "complaint"),
    [
        (POLICY, ["./absent"], "cannot start the server `./absent`"),
        (POLICY + "mdoe: warn\n", ["./absent"], "`mdoe`"),
        (POLICY, ["sh", "-c", "echo no key is set >&2; exit 3"], "no key is set"),
        (POLICY, ["sh", "-c", "exec >&-; read line; exit 3"], "ended with exit status: 3"),
    ],
    ids=["absent server", "broken policy", "failing server", "server that closes its output"],
)
def test_a_failed_start_says_why(command, policy_file, policy, server, complaint):
    policy_file.write_text(policy)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "--", *server], text=True, **pipes) as proxy:
        assert proxy.wait(PATIENCE) == 1
        assert proxy.stdout.read() == ""
        assert complaint in proxy.stderr.read()


@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$@"; exit', "sh"]], ids=["own", "npx"])
@pytest.mark.parametrize("by_signal", [False, True])
def test_a_server_that_will_not_stop_is_not_left_behind(start, launcher, by_signal):
    rig = start(launcher=launcher, server_flags=["stubborn"])
    rig.assert_quiet()
    if by_signal:
        rig.process.terminate()
    else:
        rig.process.stdin.close()
    assert rig.process.wait(PATIENCE) == 0
    # Only its death closes a stubborn server's socket.
    assert rig.server.line() == b""


def test_the_log_can_be_switched_off(start, monkeypatch):
    monkeypatch.setenv("FORESTALL_LOG", "off")
    rig = start()
    rig.ask(call(1, "pay", amount=500))
    rig.stop()
    assert rig.log.line() == b""


def test_a_missing_database_and_a_foreign_store_are_reported_at_start(start, store):
    store.write_text("not a database, " * 100)
    lookup = "lookups:\n  order: {sql: {database: shop.db, query: select 1}}\n"
    rig = start(POLICY.replace("lookups:\n", lookup))
    assert "ERROR" in rig.log.until("`order` will fail: cannot open the SQLite file `shop.db`")
    assert "ERROR" in rig.log.until("gates that need the store")
