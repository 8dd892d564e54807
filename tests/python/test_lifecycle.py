"""Exits and signals, each in an interpreter of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

PRELUDE = """
import asyncio, atexit, time
from itertools import count
from signal import SIGALRM, alarm, signal
from threading import Event, Thread

# Registered before the package is imported, so it runs after any handler of the package's.
last = []
atexit.register(lambda: [step() for step in last])

from shop import *

session = shop('lock_timeout: 1h').session()
call = lambda args=SMALL: session.call('refund', args, refund)
acall = lambda: session.acall('refund', SMALL, refund)
call()

class SlowExit:
    '''Gives other threads time to wake while the interpreter is torn down.'''
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

atexit.slow = SlowExit()
lingering = Event()

def linger():
    lingering.set()
    while True:
        time.sleep(0.001)
"""

ENDINGS = {
    "idle": "",
    "lock held": "session.decide('refund', SMALL)",
    "daemon thread": """
Thread(target=lambda: [call() for _ in count()], daemon=True).start()
call()
""",
    "signal during the wait for a lock": """
session.decide('refund', SMALL)
signal(SIGALRM, lambda *_: exit())
alarm(1)
call()
""",
    "answer still being delivered": """
class Loop(asyncio.SelectorEventLoop):
    def call_soon_threadsafe(self, *args):
        super().call_soon_threadsafe(*args)
        linger()

with asyncio.Runner(loop_factory=Loop) as runner:
    assert not runner.run(session.adecide('other', {})).errors
""",
    "value still being converted": """
class Model:
    def model_dump(self, **_):
        linger()

Thread(target=call, args=[{'amount': Model()}], daemon=True).start()
lingering.wait()
""",
    "path still being converted": """
class File:
    def __fspath__(self):
        linger()

Thread(target=forestall.load, args=[File()], daemon=True).start()
lingering.wait()
""",
    "calls from an exit handler": """
asyncio.run(acall())
last += [call, lambda: asyncio.run(acall())]
""",
    "event loop closed during a call": """
holder = session.decide('refund', SMALL)
loop = asyncio.new_event_loop()
loop.set_exception_handler(lambda *_: None)
waiting = loop.create_task(acall())
loop.run_until_complete(asyncio.sleep(0))
loop.close()
session.record(holder)
time.sleep(0.2)
assert asyncio.run(session.adecide('other', {})).allowed
""",
}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_the_interpreter_exits_cleanly(ending):
    command = [sys.executable, "-c", PRELUDE + ending]
    ended = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")
