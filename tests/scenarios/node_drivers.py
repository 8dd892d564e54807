"""The npm package, its client and its adapters. A driver gives the outcome of each call."""

import atexit
import functools
import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path

from backends import serving
from live_drivers import running
from offline_drivers import http_source
from scenario import Outcome, RefusedError

RUNNER = Path(__file__).parents[2] / "node" / "test" / "scenarios" / "run.mjs"


@functools.cache
def _node(way):
    """One process serves every scenario, since a framework takes a second to import."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen(["node", RUNNER, way], text=True, **pipes)
    atexit.register(process.kill)
    return process


def _outcomes(way, scenario, **source):
    calls = [asdict(call) | {"schema": scenario.schema_of(call.tool)} for call in scenario.calls]
    env = scenario.env | {name: os.environ[name] for name in ("FORESTALL_STORE", "HOME")}
    job = asdict(scenario) | source | {"session": scenario.session, "calls": calls, "env": env}
    process = _node(way)
    print(json.dumps(job), file=process.stdin, flush=True)
    reply = json.loads(process.stdout.readline())
    if "refused" in reply:
        raise RefusedError(reply["refused"])
    assert "outcomes" in reply, reply["crashed"]
    return [Outcome.of_refusal(one["refusal"], one["log"]) for one in reply["outcomes"]]


def _in_process(way):
    def drive(scenario, _binary, folder):
        policy = scenario.write_policy(folder, {}, host_has_schemas=True)
        return _outcomes(way, scenario, policy=str(policy))

    drive.__name__ = f"node_{way.replace('-', '_')}"
    return drive


guard = _in_process("guard")
vercel_ai = _in_process("vercel-ai")
openai_agents = _in_process("openai-agents")
langchain = _in_process("langchain")


def node_client(scenario, binary, folder):
    with serving(scenario) as url:
        policy = scenario.write_policy(folder, http_source(url), host_has_schemas=True)
        with running(folder, binary, "serve", policy, "--listen", "127.0.0.1:0") as service:
            return _outcomes("guard", scenario, url=f"http://127.0.0.1:{service.port()}")
