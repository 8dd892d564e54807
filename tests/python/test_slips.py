"""Mistakes in wiring are named at once, and not at the first call."""

import pytest

import forestall

POLICY = """
version: 1
lookups: {stock: {params: [sku]}}
gates: [{name: in_stock, tools: [ship], rules: [{require: args.qty <= stock(args.sku)}]}]
"""


def load(**lookups):
    return forestall.load(text=POLICY, lookups=lookups, store=":memory:")


def test_a_lookup_with_no_source_is_reported_at_load(caplog):
    load()
    assert "nothing answers the lookup stock" in caplog.text


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda _: load(stock={}), "must be a function"),
        (lambda gates: gates.gate("ship")(lambda args: None), "must take"),
        (lambda gates: gates.gate(print), "name the tools"),
        (lambda gates: gates.guard("ship"), "with a keyword"),
        (lambda gates: gates.session().decide("ship", '{"qty": 9}'), "json.loads"),
    ],
)
def test_a_slip_names_its_fix(slip, advice):
    with pytest.raises(TypeError, match=advice):
        slip(load(stock=lambda _: 5))


def test_both_kinds_of_decision_are_false_when_blocked(root):
    assert not load(stock=lambda _: 5).session().decide("ship", {"sku": "a", "qty": 9})
    gate = forestall.StatusGate(root / "examples/pipeline/registry.yaml", store=":memory:")
    rejected = gate.decide("analyst", "SUCCESS")
    assert not rejected
    assert not rejected.allowed
    assert str(rejected) == rejected.message
    assert "ANALYSIS_COMPLETE" in rejected.vocabulary
    assert gate.dispatch("analyst", '{"status": "ANALYSIS_COMPLETE"}', run="r").kind == "next"
