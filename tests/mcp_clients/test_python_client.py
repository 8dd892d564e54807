"""The official Python client, the example server and its unchanged policy, on live lookups."""

import json
import re
import subprocess

import pytest

from airline_calls import GATED_CALLS, cancel

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize("transport", ["stdio", "http"]),
    pytest.mark.parametrize("mode", ["legacy", "auto"]),
]

REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
# An old, uninsured basic economy fare, and a business fare that is yet to fly.
FORBIDDEN, PERMITTED = "3RK2T9", "4WQ150"


def json_lines(command, stdin=""):
    output = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


async def test_the_server_alone_carries_out_a_forbidden_cancellation(
    benchmark_airline, transport, mode
):
    async with benchmark_airline.client(transport, mode, proxied=False) as client:
        assert not (await client.call_tool(*cancel(FORBIDDEN))).is_error
    assert benchmark_airline.saved()["reservations"][FORBIDDEN]["status"] == "cancelled"


async def test_the_proxy_stops_only_the_forbidden_cancellation(benchmark_airline, transport, mode):
    before = benchmark_airline.saved()
    async with benchmark_airline.client(transport, mode, proxied=True) as client:
        assert client.protocol_version == REVISIONS[mode]

        rejected = await client.call_tool(*cancel(FORBIDDEN))
        assert rejected.is_error
        assert f"{FORBIDDEN} is an uninsured basic_economy fare" in rejected.content[0].text
        assert rejected.meta["forestall/verdict"] == "reject"
        assert rejected.meta["forestall/gate"] == "cancellation_eligibility"
        assert benchmark_airline.saved() == before

        assert not (await client.call_tool(*cancel(PERMITTED))).is_error
    assert benchmark_airline.saved()["reservations"][PERMITTED]["status"] == "cancelled"


async def test_every_gate_decides_live_as_on_the_snapshot(
    airline, example, binary, transport, mode
):
    gates, calls = zip(*GATED_CALLS, strict=True)
    policy = (example / "gates.yaml").read_text()
    assert set(gates) - {None} == set(re.findall(r"^  - name: (\w+)", policy, re.MULTILINE))

    lines = [json.dumps({"session": "s", "tool": tool, "args": args}) for tool, args in calls]
    check = [*airline.forestall("check"), "--state", airline.source, "--json"]
    offline = json_lines(check, "\n".join(lines))
    assert tuple(decision["gate"] for decision in offline) == gates

    async with airline.client(transport, mode, proxied=True) as client:
        results = [await client.call_tool(*call, meta={"forestall/session": "s"}) for call in calls]
    live = json_lines([binary, "log", "--json"])

    for expected, logged, result in zip(offline, live, results, strict=True):
        assert (logged["verdict"], logged["gate"]) == (expected["verdict"], expected["gate"])
        assert result.is_error == (expected["verdict"] in ("reject", "escalate"))
        if result.is_error:
            assert result.content[0].text == expected["message"]
