"""The example airline, reached directly or through the proxy."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from mcp import Client, StdioServerParameters

NOW = "2024-05-15T15:00:00"


@pytest.fixture
def listen():
    """Starts `command(port)` on a free port, and gives its MCP address once it accepts."""
    processes = []

    def start(command):
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            port = reserved.getsockname()[1]
        process = subprocess.Popen(command(port))
        processes.append(process)
        deadline = time.monotonic() + 60
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return f"http://127.0.0.1:{port}/mcp"
            time.sleep(0.05)
        pytest.fail(f"`{process.args}` did not start listening")

    yield start
    for process in reversed(processes):
        process.kill()
        process.wait()


class Airline:
    """The example server over a private copy of a database."""

    def __init__(self, example, binary, listen, source, database):
        shutil.copy(source, database)
        self.source = source
        self._database = database
        self._listen = listen
        self._binary = binary
        self._policy = [example / "gates.yaml", "--now", NOW]
        self._server = [sys.executable, example / "server.py", database, "--save", database]
        self._server += ["--now", NOW]

    def saved(self):
        return json.loads(self._database.read_text())

    def forestall(self, subcommand):
        return [self._binary, subcommand, *self._policy]

    def url(self):
        return self._listen(lambda port: [*self._server, "--port", str(port)])

    def proxy_url(self, upstream):
        proxy = [*self.forestall("proxy"), "--upstream", upstream]
        return self._listen(lambda port: [*proxy, "--listen", f"127.0.0.1:{port}"])

    def client(self, transport="stdio", mode="auto", *, proxied):
        if transport == "http":
            return Client(self.proxy_url(self.url()) if proxied else self.url(), mode=mode)
        prefix = [*self.forestall("proxy"), "--"] if proxied else []
        command, *args = map(str, [*prefix, *self._server])
        server = StdioServerParameters(command=command, args=args, env=dict(os.environ))
        return Client(server, mode=mode)


@pytest.fixture
def example(root):
    return root / "examples" / "airline"


@pytest.fixture
def airline(example, binary, listen, tmp_path):
    """The made-up airline."""
    return Airline(example, binary, listen, example / "state.json", tmp_path / "db.json")


@pytest.fixture
def benchmark_airline(example, binary, listen, tmp_path, shared_data):
    source = shared_data / "airline" / "db.json"
    return Airline(example, binary, listen, source, tmp_path / "db.json")
