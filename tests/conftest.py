"""Fixtures for the tests that drive the `forestall` binary from outside."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def binary():
    """The path of the debug binary, as text."""
    path = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "forestall"
    if not path.exists():
        pytest.fail(f"`{path}` is missing; run `cargo build`")
    return str(path)


@pytest.fixture(scope="session")
def shared_data():
    """The benchmark data beside the checkout. Without it a test is skipped, or fails in CI."""
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"`{path}` is missing")
    return path


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """The test's own store. Child processes inherit it, with an empty home directory."""
    home = tmp_path / "home"
    home.mkdir()
    path = tmp_path / "decisions.db"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("FORESTALL_STORE", str(path))
    for name in ("XDG_STATE_HOME", "CLAUDE_CODE_SESSION_ID"):
        monkeypatch.delenv(name, raising=False)
    return path


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
