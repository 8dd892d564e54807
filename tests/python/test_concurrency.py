"""Locks under threads and asyncio, interrupts and cancellation."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shop import SMALL, refund, shop

# A lock that leaked must not be freed by its timeout while a test waits for it.
PATIENT = "lock_timeout: 1h"
# For a call that may have run, whose lock only runs out.
BRIEF = "lock_timeout: 300ms"
STARTED = ("tool", "result")


def assert_lock_is_free(gates):
    call = gates.session().acall("refund", SMALL, refund)
    assert asyncio.run(asyncio.wait_for(call, 30)) == "refunded 10 to a"


def assert_call_has_ended(gates, may_have_run):
    if may_have_run:
        assert "may have run" in str(gates.session().call("refund", SMALL, refund))
    assert_lock_is_free(gates)


def test_fifty_threads_cannot_overdraw():
    balances = {"a": 100}
    gates = shop(state=None, lookups={"balance": balances.get})

    @gates.guard
    def refund(account, amount):
        time.sleep(0.001)
        balances[account] -= amount

    with ThreadPoolExecutor(50) as threads:
        results = list(threads.map(lambda _: refund(**SMALL), range(50)))
    assert (results.count(None), balances) == (10, {"a": 0})


@pytest.mark.anyio
async def test_fifty_tasks_cannot_overdraw():
    balances = {"a": 100}

    async def balance(account):
        return await asyncio.sleep(0, balances[account])

    gates = shop(state=None, lookups={"balance": balance})

    @gates.guard
    async def refund(account, amount):
        await asyncio.sleep(0.001)
        balances[account] -= amount

    with gates.session():
        results = await asyncio.gather(*(refund(**SMALL) for _ in range(50)))
    assert (results.count(None), balances) == (10, {"a": 0})


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("stage", ["lookup", "predicate", "tool", "result"])
def test_an_interrupt_goes_on_and_ends_the_call(stage, is_async):
    def reach(here, value):
        if here == stage:
            raise KeyboardInterrupt
        return value

    class Receipt:
        def model_dump(self, **_):
            return reach("result", {})

    may_have_run = stage in STARTED
    gates = shop(
        BRIEF if may_have_run else PATIENT, lookups={"balance": lambda _: reach("lookup", 100)}
    )
    gates.gate(name="extra")(lambda *_: reach("predicate", None))
    session, call = gates.session(), ("refund", SMALL, lambda **_: reach("tool", Receipt()))
    with pytest.raises(KeyboardInterrupt):
        asyncio.run(session.acall(*call)) if is_async else session.call(*call)
    stage = None
    assert_call_has_ended(gates, may_have_run)


def test_an_interrupt_cancels_the_async_lookup_of_a_plain_call():
    endings = []

    async def balance(_):
        if endings:
            return 100
        try:
            await asyncio.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(2)
        except asyncio.CancelledError:
            endings.append("cancelled")
            raise

    gates = shop(PATIENT, lookups={"balance": balance})
    # A job in the background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        gates.session().call("refund", SMALL, refund)
    signal.signal(signal.SIGINT, before)
    assert endings == ["cancelled"]
    assert_lock_is_free(gates)


@pytest.mark.parametrize("stage", ["lookup", "predicate", "tool"])
def test_a_cancellation_goes_on_and_ends_the_call(stage):
    reached = asyncio.Event()

    async def reach(here, value):
        if here == stage and not reached.is_set():
            reached.set()
            await asyncio.Event().wait()
        return value

    async def cancel():
        call = gates.session().acall("refund", SMALL, lambda **_: reach("tool", None))
        task = asyncio.create_task(call)
        await reached.wait()
        task.cancel()
        await task

    may_have_run = stage in STARTED
    gates = shop(
        BRIEF if may_have_run else PATIENT, lookups={"balance": lambda _: reach("lookup", 100)}
    )
    gates.gate(name="extra")(lambda *_: reach("predicate", None))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert_call_has_ended(gates, may_have_run)


def test_a_call_cancelled_while_it_waits_for_the_lock_never_takes_it():
    gates = shop(PATIENT)
    session = gates.session()
    holder = session.decide("refund", SMALL)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(session.acall("refund", SMALL, refund), 0.05))
    session.record(holder)
    assert_lock_is_free(gates)


def test_a_call_keeps_its_lock_past_the_timeout_and_cannot_take_it_again():
    session = shop(BRIEF).session()
    inner = session.call("refund", SMALL, lambda **_: session.call("refund", SMALL, refund))
    assert inner.verdict == "reject"
    assert "may have run" not in inner.message
