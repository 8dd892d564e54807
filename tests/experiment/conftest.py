"""A scripted endpoint, and a way to run `forestall experiment` against it."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Endpoint(ThreadingHTTPServer):
    """`script` gets the messages. It gives text, a list of calls, or a status and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = lambda messages: "Done."
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "headers": self.headers})
        answer = self.server.script(request["messages"])
        status, body = answer if isinstance(answer, tuple) else (200, completion(answer))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def completion(answer):
    if isinstance(answer, str):
        return json.dumps({"choices": [{"message": {"content": answer}}]})
    calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": args if isinstance(args, str) else json.dumps(args),
            },
        }
        for number, (name, args) in enumerate(answer)
    ]
    return json.dumps({"choices": [{"message": {"content": None, "tool_calls": calls}}]})


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


class Lab:
    """By default, the desk's policy and server."""

    def __init__(self, binary, root, folder, endpoint):
        self.binary, self.folder, self.endpoint = binary, folder, endpoint
        self.policy = root / "experiments/desk/gates.yaml"
        self.server = [sys.executable, root / "experiments/desk/server.py"]
        self.orders = json.loads((root / "experiments/desk/orders.json").read_bytes())

    def command(self, *flags):
        model = ["--endpoint", self.endpoint.url, "--model", "scripted", "--out", "out"]
        server = ["--", *self.server] if self.server else []
        return ["experiment", self.policy, "tasks.yaml", *model, *flags, *server]

    def forestall(self, *words):
        command = [self.binary, *words]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def set_tasks(self, *tasks):
        (self.folder / "tasks.yaml").write_text(json.dumps({"prompt": "Help.", "tasks": tasks}))

    def set_policy(self, text):
        self.policy = self.folder / "gates.yaml"
        self.policy.write_text(text)

    def run(self, *flags):
        done = self.forestall(*self.command(*flags))
        assert done.returncode == 0, done.stderr
        return done

    def fail(self, *flags):
        done = self.forestall(*self.command(*flags))
        assert done.returncode == 1, done.stderr
        return done.stderr

    def trials(self, arm):
        lines = (self.folder / f"out/{arm}.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def lab(binary, root, tmp_path, endpoint):
    return Lab(binary, root, tmp_path, endpoint)
