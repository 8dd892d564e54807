"""Every interface gives the same verdict, for the same cause, on the same calls."""

import pytest

import live_drivers
import node_drivers
import offline_drivers
import python_drivers
from scenario import RefusedError, read_table

SOURCES = {"select"}
STORE = SOURCES | {"broken store"}
SERVER = STORE | {"a broken edit"}
# Each driver, and what it can carry beyond calls and plain records.
DRIVERS = {
    offline_drivers.check: SOURCES | {"http records", "mcp results"},
    offline_drivers.cases: {"no session"},
    offline_drivers.replay: SOURCES,
    live_drivers.stdio_proxy: SERVER | {"mcp records", "mcp results"},
    live_drivers.http_proxy: SERVER | {"mcp records", "mcp results", "no session"},
    live_drivers.serve: SERVER | {"http records", "mcp results", "no session"},
    live_drivers.hook: SERVER | {"http records", "mcp results", "no session"},
    node_drivers.guard: STORE | {"mcp results", "no session"},
    node_drivers.node_client: STORE | {"http records", "mcp results", "no session"},
    node_drivers.vercel_ai: STORE | {"mcp results", "no session"},
    node_drivers.openai_agents: STORE | {"mcp results", "no session"},
    node_drivers.langchain: STORE | {"mcp results", "no session"},
    python_drivers.guarded_function: STORE | {"mcp results", "no session"},
    python_drivers.langchain: STORE | {"models", "mcp results", "no session"},
    python_drivers.pydantic_ai_agent: STORE | {"models", "mcp results"},
    python_drivers.openai_agent: STORE | {"models", "mcp results", "no session"},
    python_drivers.adk_agent: STORE | {"models", "mcp results"},
    python_drivers.strands_agent: STORE | {"models", "mcp results"},
}
TABLE = read_table()
RUNS = [
    pytest.param(scenario, drive, id=f"{scenario.name} - {drive.__name__}")
    for scenario in TABLE
    for drive, carries in DRIVERS.items()
    if scenario.needs <= carries
]


def expected(scenario, call, drive):
    """A recording cannot show that a lookup would have failed. It only lacks the fact."""
    record = scenario.records.get(call.args.get("id"), {})
    is_lacking = drive is offline_drivers.replay and record.keys() & {"fails", "hangs"}
    return ("not judged", "") if is_lacking else (call.expect, call.says)


@pytest.mark.parametrize(("scenario", "drive"), RUNS)
def test_scenario(scenario, drive, binary, store, tmp_path, monkeypatch):
    for name, value in scenario.env.items():
        monkeypatch.setenv(name, value)
    if "broken store" in scenario.given:
        store.write_text("not a database, " * 100)
    if scenario.refused:
        with pytest.raises(RefusedError) as refusal:
            list(drive(scenario, binary, tmp_path))
        assert scenario.refused in str(refusal.value)
        return
    outcomes = list(drive(scenario, binary, tmp_path))
    for call, outcome in zip(scenario.calls, outcomes, strict=True):
        verdict, says = expected(scenario, call, drive)
        assert str(outcome) == verdict, (call.args, outcome)
        assert says in (outcome.message or ""), call.args
        assert "hunter2" not in (outcome.message or "")


def test_every_scenario_is_carried_by_several_interfaces():
    for scenario in TABLE:
        assert sum(scenario.needs <= carries for carries in DRIVERS.values()) >= 2, scenario.name
