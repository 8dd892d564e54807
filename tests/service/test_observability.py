"""Metrics, spans and JSON logs, of `serve` and of `proxy`."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from service import AGENT_TOKEN, PATIENCE, Service, wait_until

POLICY = """
version: 1
lookups:
  balance:
    params: [account]
    sql: {database: bank.db, query: "select 100 as amount where :account is not null"}
gates:
  - name: covered
    tools: pay*
    rules:
      - require: args.amount <= balance(args.account).amount
        message: ${args.account} cannot pay that.
  - name: modest
    tools: pay*
    mode: warn
    rules:
      - require: args.amount <= 10
"""
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"
ACCOUNT = "account-of-mia"


class Collector(HTTPServer):
    """Keeps the requests that it accepts."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Export)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        # The statuses of the first answers, and of all the rest.
        self.first_statuses = []
        self.status = 200

    @property
    def resources(self):
        parse = ExportTraceServiceRequest.FromString
        return [one for *_, body in self.requests for one in parse(body).resource_spans]

    @property
    def spans(self):
        scopes = [scope for resource in self.resources for scope in resource.scope_spans]
        return [span for scope in scopes for span in scope.spans]


class Export(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        first = self.server.first_statuses
        status = first.pop(0) if first else self.server.status
        if status == 200:
            self.server.requests.append((self.path, self.headers, body))
        self.send_response(status)
        self.end_headers()


@pytest.fixture(autouse=True)
def _no_inherited_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def collector(monkeypatch):
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        yield collector
        collector.shutdown()


@pytest.fixture
def policy_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "bank.db")) as database:
        database.execute("create table accounts (id)")
    path = tmp_path / "gates.yaml"
    path.write_text(POLICY)
    return path


@pytest.fixture
def running(binary, policy_file, root):
    """A service that is asked to stop at the end of its `with`, and so sends its last spans."""

    @contextmanager
    def running(*flags, **env):
        registry = ["--registry", root / "examples/pipeline/registry.yaml"]
        with Service(binary, policy_file, *registry, *flags, env=env) as service:
            yield service
            service.process.terminate()
            assert service.process.wait(PATIENCE) == 0

    return running


def pay(service, amount, traceparent=None, **fields):
    call = {"tool": "pay", "args": {"account": ACCOUNT, "amount": amount}, **fields}
    return service.post("/v1/calls", call, traceparent and {"traceparent": traceparent}).json


def attributes(holder):
    return {one.key: one.value.string_value or one.value.int_value for one in holder.attributes}


def events(span):
    return [(event.name, *attributes(event).values()) for event in span.events]


def counts(page):
    return dict(re.findall(r"^forestall_(\w+_(?:total|count)\{.*\}) (\d+)$", page, re.M))


def test_a_rejection_is_found_under_the_callers_trace(running, collector):
    settings = {"OTEL_SERVICE_NAME": "gates", "OTEL_EXPORTER_OTLP_HEADERS": "x-key=a%20b"}
    with running(**settings) as service:
        decision = pay(service, 500, TRACEPARENT, session="s1")
        [span] = wait_until(lambda: collector.spans)
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (TRACE, PARENT)
    assert (span.name, span.kind, len(span.span_id)) == ("decide tool", span.SPAN_KIND_SERVER, 8)
    assert attributes(span) == {
        "gen_ai.tool.name": "pay",
        "gen_ai.conversation.id": "s1",
        "forestall.verdict": "reject",
        "forestall.decision.id": decision["id"],
    }
    assert events(span)[0] == ("forestall.rejection", "covered", "reject")
    assert 0 < span.start_time_unix_nano < span.events[0].time_unix_nano <= span.end_time_unix_nano
    assert attributes(collector.resources[0].resource) == {"service.name": "gates"}
    [(path, headers, body)] = collector.requests
    assert (path, headers["x-key"]) == ("/v1/traces", "a b")
    assert headers["Content-Type"] == "application/x-protobuf"
    assert ACCOUNT in decision["message"]
    assert ACCOUNT.encode() not in body


def test_statuses_warnings_and_errors_are_events_too(running, collector):
    with running() as service:
        status = {"agent": "analyst", "status": "SUCCESS"}
        service.post("/v1/statuses", status, {"traceparent": TRACEPARENT})
        pay(service, 50)
        pay(service, "much")
    assert collector.spans[0].trace_id.hex() == TRACE
    assert [events(span) for span in collector.spans] == [
        [("forestall.rejection", "status", "reject")],
        [("forestall.warning", "modest", "warn")],
        [("forestall.error", "covered"), ("forestall.rejection", "covered", "reject")],
    ]


def test_a_malformed_traceparent_starts_a_trace_and_an_unsampled_one_sends_nothing(
    running, collector
):
    malformed = ["nonsense", TRACEPARENT.upper(), f"{TRACEPARENT}-00", f"ff{TRACEPARENT[2:]}"]
    malformed += [TRACEPARENT.replace(id, "0" * len(id)) for id in (TRACE, PARENT)]
    malformed += [TRACEPARENT.replace(id, id[:-1]) for id in (TRACE, PARENT)]
    with running() as service:
        for traceparent in [*malformed, f"00-{TRACE}-{PARENT}-00"]:
            assert pay(service, 1, traceparent)["verdict"] == "allow"
    assert [span.parent_span_id for span in collector.spans] == [b""] * len(malformed)
    assert len({span.trace_id.hex() for span in collector.spans} - {TRACE}) == len(malformed)


@pytest.mark.parametrize(
    ("name", "value", "logged"),
    [
        ("OTEL_SDK_DISABLED", "true", "listening"),
        ("OTEL_TRACES_EXPORTER", "none", "listening"),
        ("OTEL_TRACES_SAMPLER", "always_off", "listening"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "must be `http/protobuf`, not `grpc`"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "token", "must be `name=value,name=value`"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "nowhere", "must be an `http` or `https` URL"),
    ],
)
def test_settings_that_send_nothing_still_decide(running, collector, name, value, logged):
    with running(**{name: value}) as service:
        assert pay(service, 500)["verdict"] == "reject"
        assert logged in service.log
    assert collector.requests == []


def test_a_collector_that_answers_503_once_still_gets_the_span(running, collector):
    collector.first_statuses = [503]
    with running() as service:
        decision = pay(service, 1)
        [span] = wait_until(lambda: collector.spans)
        assert "lost" not in service.log
    assert collector.first_statuses == []
    assert attributes(span)["forestall.decision.id"] == decision["id"]


def test_credentials_reach_the_collector_and_not_the_log(running, collector):
    collector.first_statuses = [401]
    settings = {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.url.replace("//", "//me:secret@")
        + "/?key=secret",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-key=secret",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "",
        "FORESTALL_LOG": "debug",
    }
    with running(**settings) as service:
        pay(service, 1)
        service.wait_for("spans are being lost: the collector answered 401")
        pay(service, 1)
        service.wait_for("the collector takes spans again")
        assert "secret" not in service.log
    [(path, headers, _)] = collector.requests
    assert (path, headers["x-key"]) == ("/?key=secret", "secret")
    assert headers["Authorization"] == f"Basic {b64encode(b'me:secret').decode()}"


def test_a_malformed_sampler_is_reported_and_spans_still_go_out(running, collector):
    with running("--log-format", "json", OTEL_TRACES_SAMPLER="sometimes") as service:
        pay(service, 1)
        first = json.loads(service.log.splitlines()[0])
    assert first["level"] == "WARN"
    assert "OTEL_TRACES_SAMPLER" in first["message"]
    assert len(collector.spans) == 1


def test_a_failing_collector_is_reported_and_used_again(running, collector):
    collector.status = 503
    with running() as service:
        pay(service, 1)
        service.wait_for("spans are being lost: the collector answered 503")
        collector.status = 200
        pay(service, 1)
        service.wait_for("the collector takes spans again")


def test_a_silent_collector_holds_up_neither_decisions_nor_the_exit(running):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with running(OTEL_EXPORTER_OTLP_ENDPOINT=url) as service:
            pay(service, 1)
            with silent.accept()[0]:
                assert pay(service, 500)["verdict"] == "reject"
                service.process.terminate()
                service.wait_for("the last spans were lost")


def test_metrics_count_each_gate_and_take_no_label_from_an_agent(running):
    with running() as service:
        pay(service, 50, tool="pay_invented")
        pay(service, 1, call_id="repeated")
        pay(service, 1, call_id="repeated")
        pay(service, 1, tool="invented")
        for _ in range(2):
            service.post("/v1/statuses", {"agent": "analyst", "status": "invented", "call_id": "c"})
        service.post("/v1/statuses", {"agent": "invented", "status": "DONE"})
        page = service.get("/metrics").text
        assert counts(page) == {
            'decisions_total{kind="tool",verdict="allow"}': "1",
            'decisions_total{kind="tool",verdict="warn"}': "1",
            'decisions_total{kind="status",verdict="allow"}': "1",
            'decisions_total{kind="status",verdict="reject"}': "1",
            'gate_verdicts_total{kind="tool",gate="covered",verdict="allow"}': "2",
            'gate_verdicts_total{kind="tool",gate="modest",verdict="allow"}': "1",
            'gate_verdicts_total{kind="tool",gate="modest",verdict="warn"}': "1",
            'gate_verdicts_total{kind="status",gate="status",verdict="allow"}': "1",
            'gate_verdicts_total{kind="status",gate="status",verdict="reject"}': "1",
            'decision_seconds_count{kind="tool"}': "2",
            'decision_seconds_count{kind="status"}': "2",
            'gate_decision_seconds_count{kind="tool",gate="covered"}': "2",
            'gate_decision_seconds_count{kind="tool",gate="modest"}': "2",
            'gate_decision_seconds_count{kind="status",gate="status"}': "2",
            'lookup_seconds_count{lookup="balance"}': "2",
        }
        assert "invented" not in page
        pay(service, "much")
        after = counts(service.get("/metrics").text)
        assert after['gate_errors_total{kind="tool",gate="covered"}'] == "1"


def test_metrics_need_a_token(running):
    with running() as service:
        assert service.request("GET", "/metrics").status == 401
        assert service.request("GET", "/metrics", token=AGENT_TOKEN).status == 200


def test_a_json_log_has_an_object_on_each_line(running):
    with running("--log-format", "json") as service:
        pay(service, 500)
        last = [json.loads(line) for line in service.log.splitlines()][-1]
    expected = {"level": "INFO", "message": "a gate objected", "gate": "covered", "decision": 1}
    assert expected.items() <= last.items()


def test_the_proxy_joins_the_trace_in_meta_and_serves_metrics(binary, policy_file, collector):
    flags = ["--metrics", "127.0.0.1:0", "--log-format", "json"]
    server = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    arguments = {"account": ACCOUNT, "amount": 500}
    params = {"name": "pay", "arguments": arguments, "_meta": {"traceparent": TRACEPARENT}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    command = [binary, "proxy", policy_file, *flags, "--", *server]
    with subprocess.Popen(command, text=True, **pipes) as proxy:
        port = re.search(r":(\d+)/metrics", json.loads(proxy.stderr.readline())["message"])[1]
        print(json.dumps(call), file=proxy.stdin, flush=True)
        assert json.loads(proxy.stdout.readline())["result"]["isError"]
        with closing(HTTPConnection("127.0.0.1", int(port), timeout=PATIENCE)) as connection:
            connection.request("GET", "/metrics")
            page = connection.getresponse().read().decode()
        proxy.communicate(timeout=PATIENCE)
    assert counts(page)['gate_verdicts_total{kind="tool",gate="covered",verdict="reject"}'] == "1"
    [span] = collector.spans
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (TRACE, PARENT)
    assert events(span)[0] == ("forestall.rejection", "covered", "reject")
