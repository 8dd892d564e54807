import pytest

from lookup_rig import Probe, listening, write_policy


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return "hunter2"


@pytest.fixture(scope="session")
def shop_api(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("shop"), "graphql") as origin:
        yield origin


@pytest.fixture
def probe(binary, tmp_path):
    started = []

    def start(lookup, *flags):
        started.append(Probe(binary, write_policy(tmp_path, lookup), *flags))
        return started[-1]

    yield start
    for one in started:
        one.close()
