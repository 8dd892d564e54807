"""A running stdio proxy, with the test as both its client and its server."""

import contextlib
import json
import queue
import socket
import subprocess
import sys
import threading
from pathlib import Path

# Only a failing test waits this long.
PATIENCE = 20
PUPPET = [sys.executable, str(Path(__file__).with_name("puppet_server.py"))]
POLICY = Path(__file__).with_name("gates.yaml").read_text()


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def call(id, tool, meta=None, **arguments):
    extra = {"_meta": meta} if meta else {}
    return request(id, "tools/call", name=tool, arguments=arguments, **extra)


def response(id, result):
    return {"jsonrpc": "2.0", "id": id, "result": result}


def text(content, **fields):
    return {"content": [{"type": "text", "text": content}], **fields}


def text_of(answer):
    return answer["result"]["content"][0]["text"]


def verdict_of(answer):
    return answer["result"].get("_meta", {}).get("forestall/verdict", "allow")


class Peer:
    """One end of the proxy. Lines are read as they come, so the proxy never waits to write."""

    def __init__(self, reader, writer=None):
        self.writer = writer
        self.lines = queue.Queue()
        self.listings = queue.Queue()
        threading.Thread(target=self._read, args=[reader], daemon=True).start()

    def _read(self, reader):
        with reader, contextlib.suppress(ConnectionError):
            for line in reader:
                # The proxy lists the tools at a time of its own choosing.
                is_listing = b'"id":"forestall-' in line and b'"tools/list"' in line
                (self.listings if is_listing else self.lines).put(line)
        self.lines.put(b"")

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def send(self, *messages):
        self.write(b"".join(json.dumps(message).encode() + b"\n" for message in messages))

    def answer(self, asked, result):
        self.send(response(asked["id"], result))

    def line(self):
        """The next line, which is empty at the end."""
        return self.lines.get(timeout=PATIENCE)

    def receive(self):
        return json.loads(self.line())

    def until(self, words):
        """Skips to the first line that holds these words."""
        while words not in (line := self.line().decode()):
            assert line, f"the output ended without {words!r}"
        return line


class Rig:
    def __init__(self, command, launcher=(), server_flags=()):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(PATIENCE)
            server = [*launcher, *PUPPET, str(listener.getsockname()[1]), *server_flags]
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            self.process = subprocess.Popen([*command, "--", *server], **pipes)
            self.socket, _ = listener.accept()
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client = Peer(self.process.stdout, self.process.stdin)
        self.server = Peer(self.socket.makefile("rb"), self.socket.makefile("wb"))
        self.log = Peer(self.process.stderr)

    def ask(self, message):
        """Gives the proxy's own answer."""
        self.client.send(message)
        return self.client.receive()

    def forward(self, message):
        self.client.send(message)
        assert self.server.receive() == message

    def reply(self, id, result):
        self.server.send(response(id, result))
        assert self.client.receive() == response(id, result)

    def exchange(self, message, result):
        self.forward(message)
        self.reply(message["id"], result)

    def assert_quiet(self):
        """A ping is the next thing that each side sees."""
        self.exchange(request("ping", "ping"), {})

    def assert_history(self, expected, meta=None):
        """Each entry is a call's tool, its state and its result."""
        shown = text_of(self.ask(call("history", "compare_history", meta, expected=expected)))
        assert shown.startswith("true"), shown

    def stop(self):
        """Ends as a client and a server should, and gives the exit code."""
        self.process.stdin.close()
        assert self.server.line() == b""
        self.socket.shutdown(socket.SHUT_WR)
        return self.process.wait(PATIENCE)

    def close(self):
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        for stream in [self.process.stdin, self.server.writer, self.socket]:
            with contextlib.suppress(OSError):
                stream.close()
