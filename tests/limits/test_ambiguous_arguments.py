"""No interface lets a gate read other arguments than the tool would."""

import json
import re

import pytest

from interfaces import COMMANDS, WENT_AHEAD, check, python

# Rust's JSON parser would read these maps as what their strings spell.
DISGUISED = [
    json.dumps({"amount": {"$serde_json::private::Number": "1"}}),
    json.dumps({"amount": {"$serde_json::private::RawValue": "1"}}),
    json.dumps({"amount": 1, "padding": {"$serde_json::private::Number": "not a number"}}),
]
REPEATED = '{"amount":500,"amount":1}'


@pytest.mark.parametrize("interface", [*COMMANDS, python])
def test_a_map_is_not_read_as_another_value(start, interface):
    with start(interface) as ask:
        for args in DISGUISED:
            assert re.search("is reserved|nesting of RawValue", ask("pay", args)), args
        assert ask("pay", '{"amount":1.5,"padding":[-0,1e40,"$serde_json::"]}') == WENT_AHEAD


@pytest.mark.parametrize("interface", COMMANDS)
def test_a_repeated_key_is_refused(start, interface):
    with start(interface) as ask:
        assert "`amount` is repeated" in ask("pay", REPEATED)


def test_arguments_inside_a_string_are_read_as_strictly(start):
    with start(check) as ask:
        for args in DISGUISED:
            assert "is reserved" in ask("pay", json.dumps(args)), args
        assert "`amount` is repeated" in ask("pay", json.dumps(REPEATED))
