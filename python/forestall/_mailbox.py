"""Events from the engine's threads, for a thread or a coroutine to wait on."""

import asyncio
import json
import logging
import os
import queue
from typing import Any, TypeAlias

Event: TypeAlias = dict[str, Any]

log = logging.getLogger("forestall")


class Mailbox:
    def __init__(self) -> None:
        self._events: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.post = self._events.put

    def next(self) -> Event:
        return _read(self._events.get())


class AsyncMailbox:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[str] = asyncio.Queue()

    def post(self, event: str) -> None:
        self._loop.call_soon_threadsafe(self._events.put_nowait, event)

    async def next(self) -> Event:
        return _read(await self._events.get())


def _read(text: str) -> Event:
    event: Event = json.loads(text)
    if event.get("error"):
        log.error("%s", event["error"])
    return event


def store_location(store: str | os.PathLike[str] | None) -> str | None:
    return os.environ.get("FORESTALL_STORE") if store is None else os.fspath(store)
