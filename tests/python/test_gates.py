"""Loading a policy, gating calls, and Python predicates."""

import asyncio
import json
import subprocess
from datetime import datetime
from types import SimpleNamespace

import pytest

import forestall
from shop import LARGE, SMALL, refund, shop


def balance(account):
    return {"a": 100}.get(account)


async def abalance(account):
    await asyncio.sleep(0)
    return balance(account)


def by_call(gates, args):
    return gates.session().call("refund", args, refund)


def by_acall(gates, args):
    return asyncio.run(gates.session().acall("refund", args, refund))


def by_guard(gates, args):
    return gates.guard(refund)(*args.values())


def by_async_guard(gates, args):
    @gates.guard(name="refund")
    async def pay_back(account, amount):
        return refund(account, amount)

    return asyncio.run(pay_back(**args))


@pytest.mark.parametrize("way", [by_call, by_acall, by_guard, by_async_guard])
@pytest.mark.parametrize(
    "source",
    [
        {"lookups": {"balance": balance}, "state": None},
        {"lookups": {"balance": abalance}, "state": None},
        {"state": {"balances": {"a": 100}}},
        {"state": lambda: SimpleNamespace(balances={"a": 100})},
    ],
    ids=["plain", "async", "dict", "object"],
)
def test_each_way_to_call_with_each_source(way, source):
    gates = shop(**source)
    assert way(gates, SMALL) == "refunded 10 to a"
    blocked = way(gates, LARGE)
    assert (blocked.verdict, blocked.gate, blocked.errors) == ("reject", "covered", ())
    assert str(blocked) == "Refund at most 100."
    assert str(way(gates, SMALL | {"account": "b"})) == "There is no account b."


def test_a_rejection_can_be_an_exception_and_defaults_are_arguments():
    @shop().guard(raises=True)
    def refund(account, amount=500):
        pytest.fail("the tool ran")

    with pytest.raises(forestall.Rejected, match=r"^Refund at most 100\.$") as raised:
        refund("a")
    assert raised.value.decision.gate == "covered"


def test_the_cap_counts_per_session_and_a_corrected_call_resets_it():
    gates = shop()
    guarded = gates.guard(refund)
    with gates.session("one"):
        decisions = [guarded(**LARGE) for _ in range(3)]
        with gates.session("two"):
            assert guarded(**LARGE).verdict == "reject"
        assert guarded(**SMALL) == "refunded 10 to a"
        assert guarded(**LARGE).verdict == "reject"
    assert [decision.verdict for decision in decisions] == ["reject", "reject", "escalate"]
    assert [one.message for one in decisions[2].rejections] == ["Refund at most 100."] * 3


def test_the_command_line_reads_the_store(binary):
    session = shop().session("s", context={"user": "u"})
    blocked = session.call("refund", LARGE, refund)
    session.call("refund", SMALL, refund)
    lines = subprocess.check_output([binary, "log", "--json", "--session", "s"]).splitlines()
    first, second = map(json.loads, lines)
    assert (first["id"], first["args"], first["context"]) == (blocked.id, LARGE, {"user": "u"})
    assert second["result"] == {"ok": True, "value": "refunded 10 to a"}


def test_a_store_in_memory_counts_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = shop(store=":memory:").session()
    assert [session.decide("refund", LARGE).verdict for _ in range(3)][-1] == "escalate"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_only_a_call_that_succeeded_counts_as_called():
    rule = """{require: "called('read')"}"""
    policy = f"{{version: 1, gates: [{{name: g, tools: write, rules: [{rule}]}}]}}"
    session = forestall.load(text=policy).session()
    with pytest.raises(ZeroDivisionError):
        session.call("read", {}, lambda: 1 / 0)
    session.call("read", {}, lambda: "Error: no such file \udcff")
    assert not session.decide("write", {}).allowed
    session.call("read", {}, lambda: "contents")
    assert session.decide("write", {}).allowed


def test_any_object_for_a_session_can_end_its_call():
    gate = "{name: g, tools: write, rules: [{require: \"called('read')\"}]}"
    gates = forestall.load(text=f"{{version: 1, gates: [{gate}]}}")
    decision = gates.session("s").decide("read", {})
    assert gates.session("s").decide("write", {}).verdict == "reject"
    gates.session("s").record(decision, "contents")
    assert gates.session("s").decide("write", {}).allowed


def test_the_example_policy_with_a_fixed_time(root):
    folder = root / "examples/airline"
    gates = forestall.load(
        folder / "gates.yaml", now=datetime(2024, 5, 15, 15), only="passenger_limit"
    )
    assert gates.session().decide("book_reservation", {"passengers": [1] * 6}).verdict == "reject"


def test_a_slow_async_lookup_is_an_error():
    rule = "{name: g, tools: t, rules: [{require: slow()}]}"
    policy = f"{{version: 1, lookups: {{slow: {{params: [], timeout: 10ms}}}}, gates: [{rule}]}}"
    gates = forestall.load(text=policy, lookups={"slow": lambda: asyncio.Event().wait()})
    assert "took longer than 0.01s" in gates.session().decide("t", {}).errors[0].message


def test_mistakes_are_named():
    with pytest.raises(forestall.PolicyError, match="no lookup `balanse`; it has: balance"):
        shop(lookups={"balanse": balance})
    with pytest.raises(forestall.PolicyError, match=r"missing\.yaml"):
        forestall.load("missing.yaml")
    with pytest.raises(TypeError, match="the handler is async"):
        shop().session().call("refund", SMALL, lambda **_: abalance("a"))


def test_predicates_stand_in_order_with_the_files_gates():
    gates, seen = shop(), []

    @gates.gate("refund")
    async def last(tool, args, state):
        seen.append("last")
        return args["amount"] != 7

    @gates.gate(before="covered")
    def first(tool, args, state):
        seen.append((tool, state["balances"]["a"]))
        return "Too much." if args["amount"] > 1000 else None

    assert str(by_call(gates, SMALL | {"amount": 1001})) == "Too much."
    assert by_call(gates, LARGE).gate == "covered"
    assert seen == [("refund", 100)] * 2
    assert str(by_acall(gates, SMALL | {"amount": 7})) == "The call breaks the rule last."
    assert by_call(gates, SMALL) == "refunded 10 to a"


@pytest.mark.parametrize(
    ("settings", "options", "verdict"),
    [
        ("", {}, "allow"),
        ("on_error: reject", {}, "reject"),
        ("", {"on_error": "reject"}, "reject"),
        ("", {"on_error": "reject", "mode": "warn"}, "warn"),
    ],
)
def test_a_predicate_that_raises_is_logged_and_follows_on_error(settings, options, verdict, caplog):
    gates = shop(settings)
    gates.gate(name="broken", **options)(lambda tool, args, state: args["missing"])
    decision = gates.session().decide("refund", SMALL)
    assert decision.verdict == verdict
    assert "KeyError: 'missing'" in decision.errors[0].message
    record = caplog.records[0]
    assert (record.name, record.exc_info[0]) == ("forestall", KeyError)
    assert record.getMessage() == "gate broken raised on a call of refund"


def test_a_predicate_that_raises_is_at_fault_unless_the_call_breaks_the_signature():
    gates = forestall.load(text="version: 1")

    @gates.gate("pay")
    def small(_tool, args, _state):
        return args["amount"] <= 100 and args["note"].isascii()

    @gates.guard
    def pay(amount: float, note=None):
        return "Paid."

    assert "`amount` is a string" in str(pay("500", "Hi"))
    assert pay(50) == "Paid."
    [error] = gates.session().decide("pay", {"amount": 50}).errors
    assert (error.cause, error.message) == ("gate", "KeyError: 'note'")


def test_a_predicates_traceback_shows_no_redacted_value(tmp_path, caplog):
    policy = tmp_path / "redacting.yaml"
    policy.write_text("{version: 1, redact: card}")
    gates = forestall.load(policy)

    @gates.gate("pay")
    def is_number(_tool, args, _state):
        return int(args["card"]) > 0

    card = " ".join(["4111"] * 4)
    assert gates.session().decide("pay", {"card": card}).errors
    assert "in is_number" in caplog.text
    assert card not in caplog.text
