"""A service with a policy and a registry that the test may edit."""

import shutil
from pathlib import Path

import pytest

from service import Service


@pytest.fixture
def policy(tmp_path):
    shutil.copy(Path(__file__).with_name("registry.yaml"), tmp_path)
    return Path(shutil.copy(Path(__file__).with_name("gates.yaml"), tmp_path))


@pytest.fixture
def service(binary, policy):
    with Service(binary, policy) as running:
        yield running
