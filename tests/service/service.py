"""Starts `forestall serve` on a free loopback port, and talks to it."""

import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

AGENT_TOKEN = "agent-token"
OPERATOR_TOKEN = "operator-token"
PATIENCE = 30


def wait_until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class Reply(NamedTuple):
    status: int
    headers: Any
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Service:
    """A running service, stopped at the end of its `with`. A token of `None` is left unset."""

    def __init__(
        self,
        binary,
        policy,
        *flags,
        store=None,
        agent_token=AGENT_TOKEN,
        operator_token=OPERATOR_TOKEN,
        env=None,
    ):
        self.agent_token, self.operator_token = agent_token, operator_token
        settings = {
            **os.environ,
            "FORESTALL_AGENT_TOKEN": agent_token,
            "FORESTALL_OPERATOR_TOKEN": operator_token,
            **(env or {}),
        }
        command = [binary, "serve", policy, "--listen", "127.0.0.1:0", *flags]
        command += ["--store", store] if store else []
        with tempfile.NamedTemporaryFile(delete=False) as log:
            self._log = Path(log.name)
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env={name: value for name, value in settings.items() if value is not None},
                stderr=log,
            )
        try:
            self.port = int(self.wait_for(r"listening on http://127\.0\.0\.1:(\d+)/")[1])
        except BaseException:
            self.close()
            raise
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.kill()
        self.process.wait()
        self._log.unlink(missing_ok=True)

    @property
    def log(self):
        """Its standard error so far."""
        return self._log.read_text(encoding="utf-8")

    def wait_for(self, pattern):
        """The first match of `pattern` in the log."""
        wait_until(lambda: re.search(pattern, self.log) or self.process.poll() is not None)
        match = re.search(pattern, self.log)
        assert match, self.log
        return match

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def request(self, method, path, body=None, token=None, headers=None):
        """`body` is bytes, sent as they are, or a value to send as JSON."""
        sent = {"Content-Type": "application/json"}
        sent |= {"Authorization": f"Bearer {token}"} if token else {}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        with closing(self.connect()) as connection:
            connection.request(method, path, body, sent | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def post(self, path, body, headers=None):
        """As the agent."""
        return self.request("POST", path, body, self.agent_token, headers)

    def get(self, path, headers=None):
        """As the operator."""
        return self.request("GET", path, None, self.operator_token, headers)
