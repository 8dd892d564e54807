"""Python values as arguments and facts."""

import json
import random
from array import array
from collections import UserString, namedtuple
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import ip_address
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace
from uuid import UUID

import attrs
import pytest
from pydantic import BaseModel, HttpUrl, SecretStr, v1

import forestall
from forestall import _values
from shop import SMALL, refund, shop

NOON = datetime(2027, 1, 31, 12, tzinfo=UTC)


@dataclass
class Order:
    total: Decimal
    at: datetime
    unset: str = field(init=False, repr=False)


class OrderModel(BaseModel):
    total: Decimal
    at: datetime


class OldOrderModel(v1.BaseModel):
    total: Decimal
    at: datetime


class Webhook(BaseModel):
    url: HttpUrl
    key: SecretStr


class Cabin(Enum):
    ECONOMY = "economy"


IS_ORDER = "x.total + 0.2 == 0.3 && timestamp(x.at) == now"
FIELDS = {"total": Decimal("0.10"), "at": NOON}


@pytest.mark.parametrize("source", ["args.x", "asked()", "stored()"])
@pytest.mark.parametrize(
    ("value", "claim"),
    [
        (FIELDS, IS_ORDER),
        (MappingProxyType(FIELDS), IS_ORDER),
        (Order(**FIELDS), IS_ORDER),
        (SimpleNamespace(**FIELDS), IS_ORDER),
        (attrs.make_class("Order", list(FIELDS))(**FIELDS), IS_ORDER),
        (UserString("abc"), "x == 'abc'"),
        (OrderModel(**FIELDS), IS_ORDER),
        (OldOrderModel(**FIELDS), IS_ORDER),
        (namedtuple("Row", FIELDS)(**FIELDS), IS_ORDER),
        (Webhook(url="https://a.test/b", key="k"), "x.url == 'https://a.test/b' && x.key != 'k'"),
        (ip_address("192.0.2.1"), "x == '192.0.2.1'"),
        (PurePosixPath("/a/b"), "x == '/a/b'"),
        (UUID(int=1), "x.endsWith('-000000000001')"),
        ([{"a": 1}.values(), array("i", [2])], "x == [[1], [2]]"),
        (Decimal("123456789012345678.01"), "x - 123456789012345678 == 0.01"),
        (0.1, "x * 3 == 0.3"),
        (0.1 + 0.2 - 0.3, "0 < x && x < 0.01"),
        (5, "x == 5.0 && x / 2 == 2.5"),
        (5.0, "x == 5 && x in [5] && x / 2 == 2.5"),
        (True, "type(x) == bool"),
        (NOON.replace(tzinfo=None), "timestamp(x) == now"),
        (timedelta(minutes=90), "duration(x) == duration('1h30m')"),
        (Cabin.ECONOMY, "x == 'economy'"),
        ((1, {2}), "x == [1, [2]]"),
        (object(), "x == '<object>'"),
        ({1: 1, None: 2, Cabin.ECONOMY: 3}, "x == {'1': 1, 'null': 2, 'economy': 3}"),
        ({1: "first", "1": "last"}, "x == {'1': 'last'}"),
        ('"\\\n\0é', "size(x) == 5 && x.endsWith('é')"),
        (["a\ud800b"], "x[0].startsWith('a') && x[0].endsWith('b')"),
        ([-1e-7, Decimal("-1E+3")], "x == [-0.0000001, -1000]"),
    ],
)
def test_rules_read_the_value(value, claim, source):
    policy = {
        "version": 1,
        "on_error": "reject",
        "lookups": {"asked": {"params": []}, "stored": {"params": [], "snapshot": "state.x"}},
        "gates": [{"name": "g", "tools": "t", "let": {"x": source}, "rules": [{"require": claim}]}],
    }
    gates = forestall.load(
        text=json.dumps(policy), lookups={"asked": lambda: value}, state={"x": value}, now=NOON
    )
    decision = gates.session().decide("t", {"x": value})
    assert (decision.verdict, decision.errors) == ("allow", ())


@pytest.mark.parametrize(
    "amount",
    [float("nan"), float("inf"), -float("inf"), Decimal("NaN1"), 1e300, 10**40, 10**5000],
    ids=["nan", "inf", "-inf", "decimal nan", "1e300", "1e40", "1e5000"],
)
def test_a_number_that_cannot_be_read_does_not_pass(amount):
    assert shop().session().call("refund", SMALL | {"amount": amount}, refund).verdict == "reject"


def test_the_native_writer_spells_values_as_the_python_one_does(monkeypatch):
    draw = random.Random(1)
    floats = [draw.uniform(-1, 1) * 10 ** draw.randint(-8, 20) for _ in range(5000)]
    edges = [0.0, -0.0, 1e-4, 1e15, 1e16, 2**50 + 0.25, 2**63 - 1, 2**63, -(2**63), True, None]
    texts = ["".join(map(chr, range(0x100))), "😀\u2028", "\ud800"]
    values = [*floats, *edges, *texts, [], {}, {"a": [{"": 1}, Decimal(2)], "b": {1: [2]}}]
    written = [_values.to_json(value) for value in values]
    monkeypatch.setattr(_values, "plain_json", lambda *_: None)
    assert written == [_values.to_json(value) for value in values]


def test_a_value_that_holds_itself_is_refused_as_an_argument_but_not_as_a_result():
    loop = []
    loop.append(loop)
    session = shop().session()
    with pytest.raises(ValueError, match="or holds itself"):
        session.call("refund", SMALL | {"amount": loop}, refund)
    assert session.call("refund", SMALL, lambda **_: loop) is loop


def test_arguments_may_have_127_levels():
    def decide(levels):
        padding = json.loads("[" * (levels - 1) + "]" * (levels - 1))
        return shop().session().decide("refund", SMALL | {"amount": 101, "padding": padding})

    assert decide(127).message == "Refund at most 100."
    for levels in (128, 129):
        with pytest.raises(ValueError, match="127 levels"):
            decide(levels)


def test_shared_parts_count_each_time_they_appear():
    def decide(doublings):
        shared = [1]
        for _ in range(doublings):
            shared = [shared, shared]
        return shop().session().decide("refund", SMALL | {"padding": shared})

    assert decide(5).allowed
    with pytest.raises(ValueError, match="10000000 values"):
        decide(60)
