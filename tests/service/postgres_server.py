"""A real PostgreSQL server of the test's own, on a free loopback port."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "scratch-postgres"


class Postgres:
    def __init__(self):
        # Not under tmp_path, which the server's user may be unable to reach.
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgres://tester:hunter2@127.0.0.1:{self.port}/postgres?sslmode=require"

    def __enter__(self):
        self._run("create")
        self._run("start", str(self.port))
        return self

    def __exit__(self, *_):
        with self._scratch:
            self._run("stop", "immediate")

    def execute(self, sql):
        return self._run("sql", self.url, sql).strip()

    @contextmanager
    def crashed(self):
        self._run("stop", "immediate")
        try:
            yield
        finally:
            self._run("start", str(self.port))

    @contextmanager
    def hung(self):
        """Its sockets stay open, and nothing answers."""
        postmaster = (self.folder / "data" / "postmaster.pid").read_text().split()[0]
        processes = [postmaster, *self.execute("SELECT pid FROM pg_stat_activity").split()]

        def send(number):
            for process in processes:
                with suppress(ProcessLookupError):
                    os.kill(int(process), number)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    def _run(self, *args):
        return subprocess.check_output([SCRIPT, *args], cwd=self.folder, text=True)
