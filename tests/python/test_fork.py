"""Gates that a child inherits, each in an interpreter of its own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from postgres_server import Postgres

PRELUDE = """
import asyncio, os, signal, sys
from threading import Event, Thread

from shop import *

session = shop('lock_timeout: 1h').session()
call = lambda: session.call('refund', SMALL, refund)
acall = lambda: asyncio.run(session.acall('refund', SMALL, refund))

def in_child(work):
    if os.fork() == 0:
        signal.alarm(30)
        work()
        os._exit(0)
    assert os.wait()[1] == 0
"""


def run(script):
    """Waits for the children too, which hold the pipes."""
    # Python 3.12 and later warn of any fork in a process with threads.
    command = [sys.executable, "-Wignore::DeprecationWarning", "-c", PRELUDE + script]
    ended = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr.decode()) == (0, "")


@pytest.fixture
def verdicts(binary):
    def read(*options):
        lines = subprocess.check_output([binary, "log", "--json", *options]).splitlines()
        return [json.loads(line)["verdict"] for line in lines]

    return read


@pytest.fixture(params=["file", "memory", "postgres"])
def any_store(request, monkeypatch):
    if request.param == "postgres":
        with Postgres() as server:
            monkeypatch.setenv("FORESTALL_STORE", server.url)
            yield
        return
    if request.param == "memory":
        monkeypatch.setenv("FORESTALL_STORE", ":memory:")
    yield


@pytest.mark.usefixtures("any_store")
def test_the_child_of_a_busy_parent_can_use_its_gates():
    run("""
status = forestall.StatusGate('../../examples/pipeline/registry.yaml')
stop = Event()

def work():
    assert call() == acall() == 'refunded 10 to a'
    assert status.decide('analyst', 'ANALYSIS_COMPLETE', run='r')

def keep_working():
    while not stop.wait(0.001):
        work()

work()
busy = Thread(target=keep_working)
busy.start()
try:
    for _ in range(10):
        in_child(work)
finally:
    stop.set()
""")


def test_a_child_loses_nothing_when_its_parent_closes_the_store(verdicts):
    run("""
call()
wait, parent = os.pipe()
if os.fork() == 0:
    os.close(parent)
    os.read(wait, 1)
    call(), call()
    os._exit(0)
del session
""")
    assert verdicts() == ["allow"] * 3


def test_a_child_that_exits_from_a_tool_leaves_its_parent_the_lock():
    run("""
def tool(**_):
    in_child(sys.exit)
    try:
        asyncio.run(asyncio.wait_for(session.adecide('refund', SMALL), 0.2))
    except TimeoutError:
        return 'held'

assert session.call('refund', SMALL, tool) == 'held'
""")


def test_a_relative_store_stays_where_it_was_at_loading(tmp_path, verdicts):
    run(f"""
os.chdir({str(tmp_path)!r})
session = shop(store='relative.db').session()
os.chdir('home')
call(), in_child(call), call()
""")
    assert verdicts("--store", tmp_path / "relative.db") == ["allow"] * 3
