"""`serve` and PostgreSQL on free loopback ports, and a client that costs little."""

import asyncio
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .bench import Bench

SCRATCH_POSTGRES = Path(__file__).parents[2] / "scripts" / "scratch-postgres"
TOKEN = "operator"


@contextmanager
def postgres() -> Iterator[str]:
    """The URL of an empty database, whose server does not flush to disk."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_output([SCRATCH_POSTGRES, "create"], cwd=folder)
        subprocess.check_output([SCRATCH_POSTGRES, "start", str(port)], cwd=folder)
        try:
            yield f"postgres://tester@127.0.0.1:{port}/postgres?sslmode=disable"
        finally:
            subprocess.check_output([SCRATCH_POSTGRES, "stop", "immediate"], cwd=folder)


def psql(url: str, script: str) -> None:
    script = f"SET search_path = forestall; {script}"
    subprocess.check_output([SCRATCH_POSTGRES, "sql", url, script])


@dataclass(frozen=True)
class Service:
    port: int
    process: int

    def megabytes(self, field: str = "VmRSS") -> float:
        """Its memory now or, with `VmHWM`, at its peak."""
        status = Path(f"/proc/{self.process}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


@contextmanager
def serve(bench: Bench, policy: Path, store: str, *flags: str) -> Iterator[Service]:
    command = [str(bench.forestall), "serve", str(policy), "--store", store, *flags]
    command += ["--listen", "127.0.0.1:0", "--operator-token", TOKEN]
    with tempfile.NamedTemporaryFile(dir=bench.scratch) as output:
        log = Path(output.name)
        service = subprocess.Popen(
            command, stderr=output, env=os.environ | {"FORESTALL_LOG": "info"}
        )
        try:
            while not (address := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
                if service.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.02)
            yield Service(int(address[1]), service.pid)
        finally:
            service.terminate()
            service.wait()


@dataclass(frozen=True)
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def request(self, method: str, path: str, body: object = None) -> Any:
        return await self.send(method, path, "" if body is None else json.dumps(body))

    async def send(self, method: str, path: str, content: str) -> Any:
        self.writer.write(
            f"{method} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {TOKEN}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(content)}\r\n\r\n"
            f"{content}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(answer.decode())
        return json.loads(answer)

    async def decide(self, tool: str, args: object, session: str, **more: object) -> Any:
        call = {"tool": tool, "args": args, "session": session, **more}
        decision = await self.request("POST", "/v1/calls", call)
        if decision["id"] is None or decision["errors"]:
            raise RuntimeError(f"a decision failed: {decision}")
        return decision

    async def carry_out(self, tool: str, args: object, session: str, result: str) -> None:
        """A call that must go ahead, and its result as JSON."""
        call = {"tool": tool, "args": args, "session": session}
        decision = await self.request("POST", "/v1/calls", call)
        if decision["verdict"] != "allow" or decision["errors"]:
            raise RuntimeError(f"a call did not go ahead: {decision}")
        names = f'"call_id": "{decision["call_id"]}", "session": "{session}"'
        await self.send("POST", "/v1/results", f'{{{names}, "result": {result}}}')


@asynccontextmanager
async def connect(port: int) -> AsyncIterator[Client]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        yield Client(reader, writer)
    finally:
        writer.close()
