import json
import subprocess

import pytest

from stdio_rig import POLICY, Rig


@pytest.fixture
def policy_file(tmp_path):
    return tmp_path / "gates.yaml"


@pytest.fixture
def command(binary, policy_file):
    return [binary, "proxy", str(policy_file)]


@pytest.fixture
def start(command, policy_file):
    """Starts a proxy. Those of one test share a policy file and a store."""
    rigs = []

    def start(policy=POLICY, flags=(), **server):
        if not policy_file.exists() or policy_file.read_text() != policy:
            policy_file.write_text(policy)
        rigs.append(Rig([*command, *flags], **server))
        return rigs[-1]

    yield start
    for rig in rigs:
        rig.close()


@pytest.fixture
def rig(start):
    return start()


@pytest.fixture
def decisions(binary):
    """Reads the decision log."""

    def read():
        lines = subprocess.check_output([binary, "log", "--json"]).splitlines()
        return [json.loads(line) for line in lines]

    return read
