"""A program that reads its own store loses no decision, though it never closes that store."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import os, sqlite3, subprocess, sys

from shop import *

store = os.environ['FORESTALL_STORE']
session = shop().session()

def decide(times):
    for _ in range(times):
        assert session.call('refund', SMALL, refund) == 'refunded 10 to a'

decide(3)
{reading}
decide(50)
os._exit(0)
"""
QUERY = """
database = sqlite3.connect(store)
assert database.execute('SELECT count(*) FROM decisions').fetchone() == (3,)
database.close()
"""
OTHER = "import sqlite3, sys; store = sys.argv[1]" + QUERY
READ = "assert open(store, 'rb').read()\n"
# Closing a file drops its process's POSIX locks, so the other would think itself the last user.
READINGS = {
    "sqlite3": QUERY,
    "open, then forestall log": READ + "subprocess.check_output([sys.argv[1], 'log'])",
    "open, then sqlite3": READ + f"subprocess.check_call([sys.executable, '-c', {OTHER!r}, store])",
}


@pytest.mark.parametrize("reading", READINGS.values(), ids=READINGS)
def test_every_decision_is_in_the_log(binary, reading):
    command = [sys.executable, "-c", PROGRAM.format(reading=reading), binary]
    subprocess.run(command, cwd=Path(__file__).parent, check=True, timeout=60)
    assert len(subprocess.check_output([binary, "log", "--json"]).splitlines()) == 53
