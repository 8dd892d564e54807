"""A receiver of alerts on a free loopback port, which can be down, or slow to answer."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Message(NamedTuple):
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """It refuses connections until `start`. `answer` gives the status of each message."""

    def __init__(self):
        self.attempts = []
        self.accepted = []
        self.answer = lambda message: 204
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                message = Message(dict(self.headers), body)
                receiver.attempts.append(message)
                status = receiver.answer(message)
                if status < 300:
                    receiver.accepted.append(message)
                with suppress(OSError):
                    self.send_response(status)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.server_bind()
        self.url = f"http://127.0.0.1:{self._server.server_port}/secret-path"
        self._is_started = False

    def start(self):
        self._server.socket.listen(socket.SOMAXCONN)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self._is_started = True
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._is_started:
            self._server.shutdown()
        self._server.server_close()

    def alerts(self, kind):
        bodies = [message.json for message in self.accepted]
        return [one for body in bodies if body["type"] == kind for one in body["data"]["alerts"]]
