"""The status gate and its dispatcher."""

import asyncio
import json
import subprocess
from dataclasses import dataclass

import pytest

import forestall


@dataclass
class Output:
    status: str


@pytest.fixture
def registry(root):
    return root / "examples/pipeline/registry.yaml"


@pytest.mark.parametrize(
    ("agent", "output", "kind", "agents"),
    [
        ("analyst", {"status": "ANALYSIS_COMPLETE"}, "next", ("engineer", "audit_log")),
        ("reviewer", Output("REVIEW_PASSED"), "finished", ()),
        ("analyst", Output("SUCCESS"), "retry", ()),
        ("stranger", {"status": "DONE"}, "unrouted", ()),
        ("analyst", {}, "no_status", ()),
    ],
)
def test_routes(registry, agent, output, kind, agents):
    gate = forestall.StatusGate(registry)
    route = gate.dispatch(agent, output, run="1")
    assert (route.kind, route.agents) == (kind, agents)
    assert asyncio.run(gate.adispatch(agent, output, run="2")) == route


def test_a_ralph_pipeline_routes_as_ralph_does(tmp_path):
    hats = {"packer": {"publishes": ["pack.*"]}, "shipper": {"triggers": ["pack.done"]}}
    (tmp_path / "ralph.yml").write_text(json.dumps({"hats": hats}))
    (tmp_path / "status.yaml").write_text("registry: {preset: ralph}")
    gate = forestall.StatusGate(config=tmp_path / "status.yaml")
    events = ["pack.done", "pack.torn", "pack.box.torn"]
    routes = [gate.dispatch("packer", Output(event), run="1") for event in events]
    assert [(route.kind, route.agents) for route in routes] == [
        ("next", ("shipper",)),
        ("next", ("ralph",)),
        ("retry", ()),
    ]


def test_the_cap_and_the_message_are_shared_with_the_command_line(registry, binary):
    gate = forestall.StatusGate(config=registry.with_name("gates.yaml"))
    first = gate.decide("analyst", "SUCCESS", run="1")
    flags = ["--registry", registry, "--agent", "analyst", "--status", "SUCCESS", "--run", "1"]
    second = subprocess.run([binary, "status", "--json", *flags], capture_output=True)
    assert first.message == json.loads(second.stdout)["message"]
    third = gate.dispatch("analyst", Output("SUCCESS"), run="1")
    assert (third.kind, third.decision.event) == ("failed", "PIPELINE_FAILED")
    assert "on_call" in third.agents
    assert [one.status for one in third.decision.rejections] == ["SUCCESS"] * 3


def test_a_status_sent_again_with_its_id_counts_once(registry):
    gate = forestall.StatusGate(registry)
    for status in ("SUCCESS", "DONE"):
        first = gate.decide("analyst", status, run="1", id="step")
        again = gate.dispatch("analyst", Output(status), run="1", id="step")
        assert (first.verdict, again.decision) == ("reject", first)
        assert asyncio.run(gate.adispatch("analyst", Output(status), run="1", id="step")) == again
    assert gate.decide("analyst", "SUCCESS", run="1", id="next step").verdict == "escalate"


def test_warn_mode_passes(registry):
    decision = forestall.StatusGate(registry, mode="warn").decide("analyst", "SUCCESS")
    assert (decision.verdict, decision.reason) == ("warn", "REJECTED")


def test_vocabulary(registry):
    gate = forestall.StatusGate(registry)
    assert gate.vocabulary("engineer") == ["BUILD_COMPLETE", "PIPELINE_FAILED"]
    assert gate.vocabulary("stranger") is None


def test_a_missing_registry_is_named():
    with pytest.raises(forestall.PolicyError, match=r"missing\.yaml"):
        forestall.StatusGate("missing.yaml")
