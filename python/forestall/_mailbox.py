"""Events from the engine's threads, for a thread or a coroutine to wait on."""

import asyncio
import functools
import itertools
import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any, Self, TypeAlias

from forestall._native import Inbox

Event: TypeAlias = dict[str, Any]

log = logging.getLogger("forestall")

# Signal handlers run only between two waits.
_SIGNAL_DELAY_MS = 50
_LOOP_CHECK_SECONDS = 1


class Mailbox:
    def __init__(self) -> None:
        self._inbox = Inbox()
        self.post = self._inbox.post()

    def next(self) -> Event:
        while not (letter := self._inbox.take(_SIGNAL_DELAY_MS)):
            pass
        return _read(letter[1])


class AsyncMailbox:
    """Gets events from `with` until the end of its block."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[str] = asyncio.Queue()
        self._courier = _courier_of(os.getpid())
        self._address = next(self._courier.addresses)
        self.post = self._courier.inbox.post_to(self._address)

    def __enter__(self) -> Self:
        self._courier.mailboxes[self._address] = self
        return self

    def __exit__(self, *_: object) -> None:
        del self._courier.mailboxes[self._address]

    def deliver(self, event: str) -> None:
        with suppress(RuntimeError):  # The loop has been closed.
            self._loop.call_soon_threadsafe(self._events.put_nowait, event)

    async def next(self) -> Event:
        return _read(await self._events.get())


class IfLoopCloses:
    """Calls `end`, on another thread, if the event loop is closed during the `with` block.

    A task that nobody cancelled, as after an interrupt inside asyncio, never leaves the block.
    """

    def __init__(self, end: Callable[[], object]) -> None:
        self._entry = asyncio.get_running_loop(), end
        self._courier = _courier_of(os.getpid())

    def __enter__(self) -> None:
        self._courier.watched[self] = self._entry

    def __exit__(self, *_: object) -> None:
        self._courier.watched.pop(self, None)


class _Courier:
    """A thread that waits on behalf of every event loop."""

    def __init__(self) -> None:
        self.inbox = Inbox()
        self.addresses = itertools.count()
        self.mailboxes: dict[int, AsyncMailbox] = {}
        self.watched: dict[object, tuple[asyncio.AbstractEventLoop, Callable[[], object]]] = {}
        Thread(target=self._run, name="forestall", daemon=True).start()

    def _run(self) -> None:
        while True:
            next_check = time.monotonic() + _LOOP_CHECK_SECONDS
            while time.monotonic() < next_check:
                if letter := self.inbox.take(_LOOP_CHECK_SECONDS * 1000):
                    self._deliver(*letter)
            self._check_loops()

    def _check_loops(self) -> None:
        for key, (loop, end) in self.watched.copy().items():
            if loop.is_closed() and self.watched.pop(key, None) is not None:
                end()

    def _deliver(self, address: int, event: str) -> None:
        if mailbox := self.mailboxes.get(address):
            mailbox.deliver(event)


@functools.cache
def _courier_of(_process: int) -> _Courier:
    """Threads do not survive a fork, so each process starts its own."""
    return _Courier()


def _read(text: str) -> Event:
    event: Event = json.loads(text)
    if event.get("error"):
        log.error("%s", event["error"])
    return event
