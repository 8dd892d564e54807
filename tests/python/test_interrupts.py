"""An interrupt or a cancellation at each line of the package, on each interface."""

import asyncio
import gc
import sys
import threading
from contextlib import suppress
from itertools import count

import pytest

import runners
from ledger import Ledger
from service import wait_until

# They only convert values, so an interrupt in one is the same as one on the line that called it.
CONVERTERS = {"forestall._decision", "forestall._models", "forestall._values"}
# From marking the tool as started to its first line.
LINES_OF_DOUBT = 8


class Tripwire:
    """Calls `trip` as the package reaches its n-th line."""

    def __init__(self, line, trip):
        self._lines = count(-line)
        self._trip = trip
        self.place = None
        # A traceback may keep any of these, so no call may count on being dropped.
        self.frames = []

    def __enter__(self):
        threading.settrace(self._trace)
        sys.settrace(self._trace)
        return self

    def __exit__(self, *_):
        sys.settrace(None)
        threading.settrace(None)

    def _trace(self, frame, event, _):
        module = frame.f_globals.get("__name__", "")
        is_courier = threading.current_thread().name == "forestall"
        if not module.startswith("forestall.") or module in CONVERTERS or is_courier:
            return None
        self.frames.append(frame)
        # Python handles a signal as a function starts, too.
        starts = event == "call" and frame.f_lineno == frame.f_code.co_firstlineno
        if (starts or event == "line") and next(self._lines) == 0:
            self.place = f"{module}:{frame.f_lineno}"
            self._trip()
        return self._trace


def interrupt():
    raise KeyboardInterrupt


def cancel():
    with suppress(RuntimeError):  # The loop has not started.
        for task in asyncio.all_tasks():
            task.cancel()


def by_decide(gates, work, account):
    session = gates.session(account)
    decision = session.decide("pay", {"account": account})
    try:
        session.record(decision, work())
    except BaseException:
        session.abandon(decision)
        raise


def by_adecide(gates, work, account):
    async def call():
        decision = await session.adecide("pay", {"account": account})
        try:
            await session.arecord(decision, work())
        except BaseException:
            session.abandon(decision)
            raise

    session = gates.session(account)
    asyncio.run(call())


def sweep(ledger, run, trip, error):
    """Gives each account with its tripwire, and whether its tool started."""

    def work():
        started.append(True)
        if error:
            raise error
        return "Paid."

    for line in count():
        account = str(line)
        started = []
        escaped = None
        try:
            with Tripwire(line, trip) as wire:
                run(ledger.gates, work, account)
        except BaseException as raised:
            escaped = raised
        if not wire.place:
            return
        if trip is interrupt:
            assert not isinstance(escaped, Exception | None), f"swallowed at {wire.place}"
        yield account, wire, bool(started)


@pytest.fixture
def collect_garbage():
    """Only at the end: the OpenAI SDK deadlocks if a cut-off run is collected inside its lock."""
    gc.disable()
    yield
    gc.collect()
    gc.enable()


CASES = [
    *((run, interrupt, None) for run in [*runners.PLAIN, *runners.ASYNC, by_decide, by_adecide]),
    *((run, cancel, None) for run in [*runners.ASYNC, by_adecide]),
    # What follows an error is the same code for every interface.
    (runners.by_call, interrupt, TimeoutError),
    (runners.by_call, interrupt, ValueError),
    (runners.by_acall, interrupt, TimeoutError),
    (runners.by_acall, interrupt, ValueError),
    (runners.by_acall, cancel, ValueError),
]


# The frameworks' own tasks and coroutines complain of being cut off.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.usefixtures("collect_garbage")
@pytest.mark.parametrize(("run", "trip", "error"), CASES)
def test_the_call_ends_wherever_it_is_stopped(run, trip, error):
    ledger = Ledger()
    points = list(sweep(ledger, run, trip, error))
    ending = {None: "ok", ValueError: "failed", TimeoutError: "pending"}[error]
    in_doubt = 0
    for account, wire, has_started in points:
        history = ledger.history(account)
        assert history in (["pending"], [ending] if has_started else []), wire.place
        assert ledger.lock(account) == ("ran out" if history == ["pending"] else "free"), wire.place
        in_doubt += bool(history) and not has_started
    assert len(points) > 50
    # A cancellation takes effect at the next `await`, which may be on the framework's way in.
    assert trip is cancel or in_doubt <= LINES_OF_DOUBT


def test_the_lock_of_a_dropped_decision_runs_out():
    ledger = Ledger()
    ledger.gates.session("a").decide("pay", {"account": "a"})
    assert (ledger.history(), ledger.lock()) == (["pending"], "ran out")


@pytest.mark.parametrize(("stage", "history"), [("decision", []), ("tool", ["pending"])])
def test_a_call_ends_if_its_loop_is_closed_without_cancelling_it(stage, history):
    def reach(here):
        if here == stage and not loop.is_closed():
            loop.stop()
            return loop.create_future()
        return None

    ledger = Ledger("300ms")
    ledger.gates.gate("pay", name="slow")(lambda *_: reach("decision"))
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    call = ledger.gates.session("a").acall("pay", {"account": "a"}, lambda **_: reach("tool"))
    task = loop.create_task(call)
    loop.run_forever()
    loop.close()
    wait_until(lambda: ledger.lock() != "held")
    assert (task.done(), ledger.history()) == (False, history)


def test_a_decision_outlives_the_loop_that_made_it():
    ledger = Ledger()
    session = ledger.gates.session("a")
    decision = asyncio.run(session.adecide("pay", {"account": "a"}))
    assert ledger.lock() == "held"
    session.record(decision)
    assert ledger.history() == ["ok"]
