"""`serve` on loopback with 64 connections, every decision stored. Reads memory from /proc."""

import asyncio
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .bench import RULES, Bench

CONNECTIONS, DECISIONS, PER_SESSION, STAGES = 64, 1_000_000, 10, 10


def run(bench: Bench) -> None:
    command = [*bench.live("serve", RULES / "gates.yaml"), "--state", str(bench.database)]
    log = bench.scratch / "log"
    with log.open("w") as output:
        environment = os.environ | {"FORESTALL_LOG": "info"}
        service = subprocess.Popen(
            [*command, "--listen", "127.0.0.1:0"], stderr=output, env=environment
        )
    try:
        while not (address := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
            if service.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.1)
        asyncio.run(_load(int(address[1]), service.pid, list(bench.state()["reservations"])))
    finally:
        service.terminate()
        service.wait()


async def _load(port: int, process: int, keys: list[str]) -> None:
    for first in range(0, DECISIONS, DECISIONS // STAGES):
        numbers, started = iter(range(first, first + DECISIONS // STAGES)), time.perf_counter()
        errors = sum(await asyncio.gather(*(_ask(port, numbers, keys) for _ in range(CONNECTIONS))))
        rate = DECISIONS // STAGES / (time.perf_counter() - started)
        memory = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]
        done = first + DECISIONS // STAGES
        print(
            f"serve, {done}: {errors} errors, {rate:.0f} a second, {int(memory) / 1000:.0f} MB",
            flush=True,
        )


async def _ask(port: int, numbers: Iterator[int], keys: list[str]) -> int:
    """Counts the answers that failed, had an evaluation error, or were not stored."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /v1/calls HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    errors = 0
    for number in numbers:
        args = {"reservation_id": keys[number % len(keys)]}
        call = {"tool": "cancel_reservation", "args": args, "session": f"s{number // PER_SESSION}"}
        body = json.dumps(call).encode()
        writer.write(b"%scontent-length: %d\r\n\r\n%s" % (head, len(body), body))
        length = re.findall(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[0]
        answer = json.loads(await reader.readexactly(int(length)))
        errors += answer.get("id") is None or answer["errors"] != []
    writer.close()
    return errors
