"""The example server on its own."""

import json

import pytest

from airline_calls import (
    NORA,
    PASSENGER,
    book,
    certificate,
    change_bags,
    change_flights,
    change_passengers,
    leg,
)

pytestmark = pytest.mark.anyio


def untitled(text):
    """Releases of the SDK differ in which schemas they give a title."""
    return json.loads(text, object_hook=lambda it: {k: v for k, v in it.items() if k != "title"})


async def test_tools_json_is_the_servers_tool_list(airline, example):
    async with airline.client(proxied=False) as client:
        tools = (await client.list_tools()).tools
    listed = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    saved = (example / "tools.json").read_text()
    assert untitled(saved) == untitled(json.dumps({"tools": listed}))


async def test_writes_are_priced_and_saved(airline):
    renamed = {**PASSENGER, "last_name": "Marsh"}
    async with airline.client(proxied=False) as client:
        for call in [
            book("gift_card_1002", 170, insurance="yes"),
            change_bags(3, 2),
            change_flights("QX41ZP", "business", leg("FS101", 24)),
            change_passengers(renamed),
            certificate(NORA, 75),
        ]:
            result = await client.call_tool(*call)
            assert not result.is_error, result.content
    saved = airline.saved()
    changed, methods = saved["reservations"]["QX41ZP"], saved["users"][NORA]["payment_methods"]
    assert [payment["amount"] for payment in changed["payment_history"]] == [140, 100, 420]
    assert changed["passengers"] == [renamed]
    assert (methods["gift_card_1002"]["amount"], methods["certificate_1"]["amount"]) == (30, 75)
    assert saved["reservations"]["NEW001"]["created_at"] == "2024-05-15T15:00:00"
    assert saved["flights"]["FS101"]["dates"]["2024-05-20"]["available_seats"]["economy"] == 8


async def test_a_write_that_fails_halfway_changes_nothing(airline):
    payments = [{"payment_id": name, "amount": 70} for name in ("gift_card_1002", "absent")]
    async with airline.client(proxied=False) as client:
        result = await client.call_tool(*book(payment_methods=payments))
        user = await client.call_tool("get_user_details", {"user_id": NORA})
    assert "Payment method absent not found" in result.content[0].text
    assert user.structured_content == json.loads(airline.source.read_text())["users"][NORA]


async def test_searches_and_sums(airline):
    async with airline.client(proxied=False) as client:

        async def ask(tool, **args):
            return (await client.call_tool(tool, args)).structured_content["result"]

        trip = {"origin": "BOS", "destination": "DEN", "date": "2024-05-20"}
        [direct] = await ask("search_direct_flight", **trip)
        [connection] = await ask("search_onestop_flight", **trip)
        assert [f["flight_number"] for f in (direct, *connection)] == ["FS301", "FS101", "FS201"]
        assert await ask("list_all_airports") == ["BOS", "DEN", "ORD"]
        assert await ask("calculate", expression="(140 - 40) / -3") == -33.33
        refused = await client.call_tool("calculate", {"expression": "2 ** 8"})
        assert "only numbers, parentheses and + - * /" in refused.content[0].text
