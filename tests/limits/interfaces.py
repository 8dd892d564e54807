"""Each interface as a function from a tool and its arguments, as JSON text, to the answer."""

import json
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import forestall
from service import PATIENCE, Service

POLICY = str(Path(__file__).with_name("gates.yaml"))
WENT_AHEAD = "went ahead"
RESULT = {"content": [{"type": "text", "text": WENT_AHEAD}]}
STDIO_SERVER = f"""
import json, re, sys
for line in sys.stdin:
    if '"tools/call"' in line:
        id = int(re.search('"id":([0-9]+)', line)[1])
        print(json.dumps(dict(jsonrpc="2.0", id=id, result={RESULT})), flush=True)
"""


class HttpServer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "result": RESULT}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def running(*command):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def exchange(process, line):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def plain_call(tool, args):
    return f'{{"session":"s","tool":"{tool}","args":{args}}}'


def mcp_call(tool, args):
    params = f'{{"name":"{tool}","arguments":{args}}}'
    return f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'


def by_verdict(answer):
    return WENT_AHEAD if json.loads(answer).get("verdict") == "allow" else answer


def by_result(answer):
    return WENT_AHEAD if json.loads(answer).get("result") == RESULT else answer


@contextmanager
def check(binary, flags):
    with running(binary, "check", POLICY, "--json", *flags) as process:
        yield lambda *call: by_verdict(exchange(process, plain_call(*call)))


@contextmanager
def stdio_proxy(binary, flags):
    server = [sys.executable, "-c", STDIO_SERVER]
    with running(binary, "proxy", POLICY, *flags, "--", *server) as process:
        yield lambda *call: by_result(exchange(process, mcp_call(*call)))


@contextmanager
def http_proxy(binary, flags):
    def ask(*call):
        headers = {"Content-Type": "application/json", "Forestall-Session": "s"}
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("POST", "/mcp", mcp_call(*call), headers)
            return by_result(connection.getresponse().read().decode())

    with ThreadingHTTPServer(("127.0.0.1", 0), HttpServer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        upstream = f"http://127.0.0.1:{server.server_port}/mcp"
        addresses = ["--listen", "127.0.0.1:0", "--upstream", upstream]
        with running(binary, "proxy", POLICY, *flags, *addresses) as process:
            found = (re.search(r"listening on \D*127\.0\.0\.1:(\d+)", x) for x in process.stderr)
            port = int(next(filter(None, found))[1])
            yield ask
        server.shutdown()


@contextmanager
def serve(binary, flags):
    def ask(*call):
        return by_verdict(service.post("/v1/calls", plain_call(*call).encode()).text)

    with Service(binary, POLICY, *flags) as service:
        yield ask


@contextmanager
def hook(binary, flags):
    def ask(tool, args):
        event = '"hook_event_name":"PreToolUse","session_id":"s"'
        payload = f'{{{event},"tool_name":"{tool}","tool_input":{args}}}'
        command = [binary, "hook", POLICY, "--agent", "claude", *flags]
        done = subprocess.run(command, input=payload, text=True, capture_output=True)
        is_denied = done.returncode == 2 or '"deny"' in done.stdout
        return done.stdout + done.stderr if is_denied else WENT_AHEAD

    yield ask


@contextmanager
def python(_binary, _flags):
    """In this process, and so without the cap."""
    gates = forestall.load(POLICY, lookups={"banned": lambda id: None})

    @gates.guard
    def pay(amount, items=(), ids=(), padding=None):
        return WENT_AHEAD

    def ask(_tool, args):
        try:
            return str(pay(**json.loads(args)))
        except ValueError as error:
            return str(error)

    yield ask


COMMANDS = [check, stdio_proxy, http_proxy, serve, hook]
