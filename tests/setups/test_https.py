"""Lookups, the proxy and spans reach an HTTP server just when `curl` does."""

import json
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from certificates import ACCEPTED, ONLY_CURL_ACCEPTS, ONLY_PSQL_ACCEPTS, REFUSED
from probe import Found, call, look_up, write_policy
from service import PATIENCE, Service, wait_until

FACT = json.dumps({"it": "here"}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(FACT)))
        self.end_headers()
        self.wfile.write(FACT)

    def do_POST(self):
        self.do_GET()


@contextmanager
def serving(identity=None, host="127.0.0.1"):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        server.url = f"{'https' if identity else 'http'}://{host}:{server.server_port}"
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity.chain, identity.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def status_through_proxy(binary, upstream):
    command = [binary, "proxy", "gates.yaml", "--listen", "127.0.0.1:0", "--upstream", upstream]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            addresses = (re.search(r"listening on (\S+)", line) for line in proxy.stderr)
            address = next(filter(None, addresses), None)
            assert address, "the proxy did not start"
            with urlopen(address[1], timeout=PATIENCE) as response:
                return response.status
        except HTTPError as error:
            return error.code
        finally:
            proxy.kill()


@pytest.mark.parametrize(
    ("chain", "trusted", "host", "is_accepted"),
    [
        *[(*case, True) for case in ACCEPTED + ONLY_CURL_ACCEPTS],
        *[(*case, False) for case in REFUSED + ONLY_PSQL_ACCEPTS],
    ],
)
def test_ssl_cert_file(binary, workshop, monkeypatch, chain, trusted, host, is_accepted):
    identity = workshop.identity(chain, trusted)
    monkeypatch.setenv("SSL_CERT_FILE", str(identity.trusted))
    with serving(identity, host) as server:
        curl = subprocess.run(["curl", "-sS", server.url], capture_output=True)
        assert (curl.stdout == FACT) == is_accepted, curl.stderr
        [found] = look_up(binary, {"http": {"url": server.url}})
        if is_accepted:
            assert found == Found("here")
        else:
            assert "invalid peer certificate" in found.error
        assert status_through_proxy(binary, server.url) == (200 if is_accepted else 502)


def test_spans_go_only_to_a_trusted_collector(binary, workshop, monkeypatch):
    identity = workshop.identity("self-signed", "self-signed")
    with serving(identity, "localhost") as server:
        write_policy({"http": {"url": server.url}})
        collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url}
        with Service(binary, "gates.yaml", env=collector) as service:
            service.post("/v1/calls", json.loads(call()))
            service.wait_for("spans are being lost: .*certificate")
        monkeypatch.setenv("SSL_CERT_FILE", str(identity.trusted))
        with Service(binary, "gates.yaml", env=collector) as service:
            service.post("/v1/calls", json.loads(call()))
            wait_until(lambda: "/v1/traces" in server.paths)


@pytest.fixture
def _no_authorities(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "missing"))


@pytest.mark.usefixtures("_no_authorities")
def test_plain_http_needs_no_authorities_for_a_lookup_or_the_proxy(binary):
    with serving() as server:
        assert look_up(binary, {"http": {"url": server.url}}) == [Found("here")]
        assert status_through_proxy(binary, server.url) == 200


@pytest.mark.usefixtures("_no_authorities")
def test_plain_http_needs_no_authorities_for_spans(binary):
    with serving() as server:
        write_policy({"http": {"url": server.url}})
        collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url}
        with Service(binary, "gates.yaml", env=collector) as service:
            service.post("/v1/calls", json.loads(call()))
            service.process.terminate()
            wait_until(lambda: service.process.poll() is not None)
        assert "/v1/traces" in server.paths


@pytest.mark.usefixtures("_no_authorities")
def test_https_with_no_authorities_says_what_to_do(binary, workshop):
    with serving(workshop.identity("self-signed", "self-signed"), "localhost") as server:
        [found] = look_up(binary, {"http": {"url": server.url}})
    assert "name a file in `SSL_CERT_FILE`" in found.error
