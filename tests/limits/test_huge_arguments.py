"""No huge argument carries a call past a gate, and the interface answers the next call."""

import json

import pytest

from interfaces import COMMANDS, WENT_AHEAD, check, python


def padded(padding):
    return f'{{"padding":{padding},"amount":500}}'


def nested(depth):
    return padded("[" * depth + "]" * depth)


# The arguments, and the words of the refusal.
PAST_A_LIMIT = [
    (json.dumps({"amount": 1, "items": [1] * 20_000}), "steps"),
    (json.dumps({"amount": 1, "ids": [str(id) for id in range(101)]}), "100 lookups"),
    (json.dumps({"amount": 1, "ids": ["k" * 4097]}), "4096 bytes"),
    ('{"amount":1e400}', "digits"),
    ('{"amount":-1e999999999999999999999}', "digits"),
    ('{"amount":' + "9" * 4000 + "}", "digits"),
]


@pytest.mark.parametrize("interface", [*COMMANDS, python])
def test_a_call_past_a_limit_of_evaluation_is_rejected(start, interface):
    with start(interface) as ask:
        for args, words in PAST_A_LIMIT:
            assert words in ask("pay", args)
            assert ask("pay", '{"amount":1,"ids":["a"],"items":[1]}') == WENT_AHEAD


@pytest.mark.parametrize("interface", [*COMMANDS, python])
def test_padding_does_not_hide_an_argument(start, interface):
    with start(interface) as ask:
        for depth in [60, 64, *range(123, 130), 500]:
            assert ask("pay", nested(depth)) != WENT_AHEAD, depth
        assert "Pay less." in ask("pay", padded("1e400"))
        assert ask("pay", '{"amount":1}') == WENT_AHEAD


@pytest.mark.parametrize("interface", COMMANDS)
def test_a_message_too_large_or_deep_to_read_is_refused(start, interface):
    with start(interface) as ask:
        for args in [padded('"' + "x" * (16 << 20) + '"'), nested(100_000)]:
            answer = ask("pay", args)
            assert answer != WENT_AHEAD
            assert "Pay less." not in answer
        assert ask("pay", '{"amount":1}') == WENT_AHEAD


def test_deep_arguments_inside_a_string_are_rejected(start):
    with start(check) as ask:
        assert "Pay less." in ask("pay", json.dumps(nested(126)))
        assert "127 levels" in ask("pay", json.dumps(nested(127)))


@pytest.mark.parametrize("interface", COMMANDS)
def test_a_deep_call_does_not_spoil_the_history(start, interface):
    with start(interface) as ask:
        answers = [ask("ship", nested(depth)) for depth in [*range(129, 120, -1), 1, 1]]
        assert answers.count(WENT_AHEAD) == 1
        assert "Already shipped." in answers[-1]
