"""Starts the servers in this folder, and shows a lookup's facts through the service."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from service import Service


def script(name, *arguments):
    return [sys.executable, str(Path(__file__).with_name(f"{name}_server.py")), *arguments]


@contextmanager
def listening(folder, name, *arguments):
    """The server's origin."""
    with subprocess.Popen(script(name, *arguments), cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def pids(file):
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def is_running(pid):
    """An orphan that has been killed may stay a zombie."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def write_policy(folder, lookup, **others):
    """Its one gate rejects every call, with the fact `it(x)` as the message."""
    rule = {"require": "[it(args.x)].size() == 0", "message": "fact: ${[it(args.x)]}"}
    lookups = {"it": {"params": ["x"], **lookup}, **others}
    gate = {"name": "show", "tools": "t", "rules": [rule]}
    path = folder / "gates.yaml"
    path.write_text(json.dumps({"version": 1, "lookups": lookups, "gates": [gate]}))
    return str(path)


class Probe:
    """A running service. Calling it gives the fact, and `error` gives why there is none."""

    def __init__(self, binary, policy, *flags):
        self._service = Service(binary, policy, *flags)

    def _ask(self, x):
        answer = self._service.post("/v1/calls", {"tool": "t", "args": {"x": x}}).json
        assert answer["verdict"] == "reject"
        return self._service.get(f"/v1/decisions/{answer['id']}").json["facts"][0]

    def __call__(self, x):
        fact = self._ask(x)
        assert "error" not in fact
        return fact["value"]

    def error(self, x):
        return self._ask(x)["error"]

    def close(self):
        self._service.process.terminate()
        self._service.process.wait()
        self._service.close()
