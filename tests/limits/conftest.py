"""Runs the binary under a cap on memory and CPU time, so that a missing limit kills it."""

import shlex

import pytest

MEMORY_KIB = 512 * 1024
CPU_SECONDS = 20


@pytest.fixture(scope="session")
def capped(binary, tmp_path_factory):
    """A stand-in for the binary. A write past a limit on file size fails, as on a full disk."""
    script = tmp_path_factory.mktemp("capped") / "forestall"
    script.write_text(
        f"#!/bin/sh\nulimit -d {MEMORY_KIB}\nulimit -t {CPU_SECONDS}\ntrap '' XFSZ\n"
        f'exec {shlex.quote(binary)} "$@"\n'
    )
    script.chmod(0o755)
    return str(script)


@pytest.fixture
def start(capped, tmp_path):
    state = tmp_path / "state.json"
    state.write_text("{}")
    return lambda interface: interface(capped, ["--state", str(state)])
