"""Locks under threads and asyncio, interrupts and cancellation."""

import asyncio
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from shop import SMALL, refund, shop

# A lock that leaked must not be freed by its timeout while a test waits for it.
PATIENT = "lock_timeout: 1h"


def assert_lock_is_free(gates):
    call = gates.session().acall("refund", SMALL, refund)
    assert asyncio.run(asyncio.wait_for(call, 30)) == "refunded 10 to a"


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
def test_an_interrupt_goes_on_and_frees_the_lock(stage, is_async):
    def reach(here, value):
        if here == stage:
            raise KeyboardInterrupt
        return value

    class Receipt:
        def model_dump(self, **_):
            return reach("result", {})

    gates = shop(PATIENT, lookups={"balance": lambda _: reach("lookup", 100)})
    gates.gate(name="extra")(lambda *_: reach("predicate", None))
    session, call = gates.session(), ("refund", SMALL, lambda **_: reach("tool", Receipt()))
    with pytest.raises(KeyboardInterrupt):
        asyncio.run(session.acall(*call)) if is_async else session.call(*call)
    stage = None
    assert_lock_is_free(gates)


@pytest.mark.parametrize("is_async", [False, True])
def test_an_interrupt_at_any_step_of_a_call_frees_the_lock(is_async):
    def interrupt(frame, event, _):
        # Python handles signals as a function starts, and as a built-in one returns.
        is_ours = frame.f_globals["__name__"].startswith("forestall.")
        if is_ours and event in ("call", "c_return") and next(steps) == chosen:
            raise KeyboardInterrupt

    gates = shop(PATIENT, store=":memory:")
    for chosen in count():
        session, call, steps = gates.session(), ("refund", SMALL, refund), count()
        sys.setprofile(interrupt)
        try:
            asyncio.run(session.acall(*call)) if is_async else session.call(*call)
        except KeyboardInterrupt:
            pass
        else:
            assert next(steps) <= chosen, "the interrupt was swallowed"
            break
        finally:
            sys.setprofile(None)
        assert_lock_is_free(gates)
    assert chosen > 50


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
def test_a_cancellation_goes_on_and_frees_the_lock(stage):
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

    gates = shop(PATIENT, lookups={"balance": lambda _: reach("lookup", 100)})
    gates.gate(name="extra")(lambda *_: reach("predicate", None))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert_lock_is_free(gates)


def test_a_call_cancelled_while_it_waits_for_the_lock_never_takes_it():
    gates = shop(PATIENT)
    session = gates.session()
    holder = session.decide("refund", SMALL)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(session.acall("refund", SMALL, refund), 0.05))
    session.record(holder)
    assert_lock_is_free(gates)
