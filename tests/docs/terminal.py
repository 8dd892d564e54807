"""A reader's terminal, in a temporary folder that holds a copy of the examples and experiments."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from manual import ROOT

PATIENCE_SECONDS = 60
SERVED_PORT = re.compile(r"(?:--port |--listen [\w.]+:)([1-9]\d+)")
# Exports, functions and the working directory last from one block to the next.
PRELUDE = """
source ~/.session
trap '{ export -p; declare -f; printf "cd %q" "$PWD"; } > ~/.session' EXIT
"""


class Terminal:
    def __init__(self, scratch, binary):
        self.folder = scratch / "forestall"
        self.scratch = scratch
        self.shells = []
        self.ports = {}
        for name in ("examples", "experiments"):
            shutil.copytree(ROOT / name, self.folder / name)
        (scratch / "shared").symlink_to(ROOT.parent / "shared")
        (scratch / "node_modules").symlink_to(ROOT / "node_modules")
        (self.folder / "node_modules").mkdir()
        (self.folder / "node_modules" / "forestall").symlink_to(ROOT)
        (self.folder / "node_modules" / ".bin").symlink_to(ROOT / "tests/node_modules/.bin")
        (Path.home() / ".session").touch()

        shim = scratch / "bin" / "forestall"
        shim.parent.mkdir()
        command = [sys.executable, str(Path(__file__).with_name("forestall_shim.py")), binary]
        shim.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        shim.chmod(0o755)
        folders = [shim.parent, Path(sys.executable).parent, ROOT / "tests/node_modules/.bin"]
        path = [*map(str, folders), str(ROOT / "node_modules/.bin"), os.environ["PATH"]]
        self.environment = os.environ | {"PATH": os.pathsep.join(path), "TMPDIR": str(scratch)}
        del self.environment["FORESTALL_STORE"]  # A reader has the default store, under HOME.

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.with_free_ports(text), encoding="utf-8")

    def run(self, script):
        """Runs a script that must succeed, waits for its servers, and returns what it printed."""
        served = [self.ports.setdefault(port, free_port()) for port in SERVED_PORT.findall(script)]
        # A file, since a server in the background would hold a pipe open.
        with tempfile.NamedTemporaryFile(dir=self.scratch) as output:
            shell = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", PRELUDE + self.with_free_ports(script)],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            self.shells.append(shell)
            succeeded = shell.wait(PATIENCE_SECONDS) == 0 and all(map(comes_up, served))
            printed = Path(output.name).read_text(encoding="utf-8")
        assert succeeded, f"this failed:\n{script}\n{printed}"
        return printed

    def with_free_ports(self, text):
        """Moves the page's servers off their documented ports, which may be taken."""
        return re.sub(
            r"(--port |127\.0\.0\.1:|localhost:)(\d+)",
            lambda found: f"{found[1]}{self.ports.get(found[2], found[2])}",
            text,
        )

    def close(self):
        for shell in self.shells:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
            shell.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def comes_up(port):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        time.sleep(0.05)
    return False
