"""Who may ask what, and how a bad request is answered."""

import os
import subprocess
from contextlib import closing, suppress

import pytest

from service import AGENT_TOKEN, OPERATOR_TOKEN, Service

CALL = {"tool": "pay", "args": {"amount": 1}}


def assert_refused(reply, status, cause):
    assert reply.status == status, reply.text
    assert cause in reply.json["error"]


def test_each_route_takes_the_roles_that_its_document_names(service):
    paths = service.request("GET", "/openapi.json").json["paths"]
    assert paths["/v1/decisions"]["get"]["security"] == [{"operator": []}]
    for path, methods in paths.items():
        for method, operation in methods.items():
            roles = [role for option in operation["security"] for role in option]
            for token in (None, "wrong", AGENT_TOKEN, OPERATOR_TOKEN):
                reply = service.request(method.upper(), path.replace("{id}", "1"), token=token)
                if roles and token in (None, "wrong"):
                    assert_refused(reply, 401, f"send the {roles[0]}'s token")
                    assert reply.headers["WWW-Authenticate"] == "Bearer"
                elif roles == ["operator"] and token == AGENT_TOKEN:
                    assert_refused(reply, 403, "it needs the operator's")
                else:
                    assert reply.status not in (401, 403), path


def test_without_tokens_the_log_needs_the_printed_one(binary, policy):
    with Service(binary, policy, agent_token=None, operator_token=None) as service:
        assert service.post("/v1/calls", CALL).status == 200
        assert_refused(service.get("/v1/decisions"), 401, "the operator's token")
        service.operator_token = service.wait_for(r"operator token for this run: (\S+)")[1]
        assert len(service.get("/v1/decisions").json["decisions"]) == 1


@pytest.mark.parametrize(
    ("address", "flags", "cause"),
    [
        ("0.0.0.0:0", [], "`0.0.0.0:0` is not a loopback address: set FORESTALL_AGENT_TOKEN"),
        ("127.0.0.1:0", ["--agent-token", ""], "a token must be visible ASCII"),
        ("127.0.0.1:0", ["--agent-token", "t", "--operator-token", "t"], "must differ"),
        ("18478", [], "give a host and a port, such as `127.0.0.1:18478`"),
        ("localhost", [], "give a host and a port, such as `127.0.0.1:8471`"),
    ],
)
def test_an_unsafe_start_is_refused(binary, policy, address, flags, cause):
    env = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    command = [binary, "serve", policy, "--listen", address, *flags]
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=30)
    assert ended.returncode == 1
    assert cause in ended.stderr


def test_host_and_origin_are_checked(binary, policy):
    with Service(binary, policy, "--allow-origin", "https://app.example") as service:
        for name, value in [
            ("Host", "other.example"),
            ("Origin", "https://other.example"),
            ("Origin", "http://app.example"),
            ("Origin", "null"),
        ]:
            cause = f"this `{name}` is not allowed"
            assert_refused(service.post("/v1/calls", CALL, {name: value}), 403, cause)
            assert_refused(service.get("/openapi.json", {name: value}), 403, cause)
        for headers in [
            {"Host": "localhost", "Origin": "http://localhost:3000"},
            {"Host": "app.example", "Origin": "https://app.example"},
        ]:
            assert service.post("/v1/calls", CALL, headers).status == 200


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("calls", b"{", 400, "the body is not valid JSON"),
        ("calls", b'{"tool": "\xff"}', 400, "the body is not valid JSON"),
        ("calls", b'{"tool": "a", "tool": "b"}', 400, "`tool`"),
        ("calls", b"[" * 10_000, 400, "the limit of 64 levels of nesting"),
        ("calls", b"[" * 65 + b"]" * 65, 400, "the limit of 64 levels of nesting"),
        ("calls", [], 422, "the body must be a JSON object"),
        ("calls", {}, 422, "missing field `tool`"),
        ("calls", {"tool": "a", "arg": {}}, 422, "unknown field `arg`"),
        ("calls", {"tool": "a", "args": "{}"}, 422, "`args`: invalid type"),
        ("calls", {"tool": "a", "facts": [{"lookup": "b"}]}, 422, "policy has no lookup `b`"),
        ("calls", {"tool": "a", "facts": [{"lookup": "balanse"}]}, 422, "did you mean `balance`?"),
        ("calls", {"tool": "a", "facts": [{"lookup": "balance"}]}, 422, "takes 1 in `args`, not 0"),
        ("calls", {"tool": "a", "facts": ["b"]}, 422, "expected an object"),
        ("results", {"call_id": "c", "no_result": "x"}, 422, "`not_run` or `unknown`"),
        ("results", {"call_id": "c", "result": 1, "no_result": "unknown"}, 422, "not both"),
        ("statuses", {"agent": "a", "status": "A", "output": {}}, 422, "not both"),
        ("endings", {"success": True}, 422, "give one of `session` and `run`"),
        ("nothing", {}, 404, "there is no such route"),
        ("decisions", {}, 405, "takes another method"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_told_why(service, route, body, status, cause):
    assert_refused(service.post(f"/v1/{route}", body), status, cause)


@pytest.mark.parametrize(
    ("rest", "status", "cause"),
    [
        ("/7", 404, "there is no decision 7"),
        ("/seven", 422, "`id`: "),
        ("?limit=0", 422, "`limit` must be from 1 to 1000"),
        ("?tool=a&agent=b", 422, "not both"),
        ("?session=a&run=b", 422, "give `session` or `run`, not both"),
        ("?verdict=no", 422, "`verdict`: unknown variant `no`"),
    ],
)
def test_a_bad_query_is_told_why(service, rest, status, cause):
    assert_refused(service.get(f"/v1/decisions{rest}"), status, cause)


def test_a_body_is_json_with_or_without_a_byte_order_mark(service):
    assert service.post("/v1/calls", b'\xef\xbb\xbf{"tool": "a"}\r\n').status == 200
    reply = service.post("/v1/calls", CALL, {"Content-Type": "text/plain"})
    assert_refused(reply, 415, "send `Content-Type: application/json`")


def test_the_deepest_body_that_is_taken_can_be_read_back(service):
    call = b'{"tool": "pay", "session": "s", "call_id": "c", "args": {"amount": 1, "a": %s}}'
    for _ in range(2):
        reply = service.post("/v1/calls", call % (b"[" * 62 + b"]" * 62))
        assert reply.json["errors"] == []
    assert service.get("/v1/decisions").status == 200


def test_size_is_limited(binary, policy):
    with Service(binary, policy, "--max-body-bytes", "100") as service:
        assert service.post("/v1/calls", b'{"tool": "a"}'.ljust(100)).status == 200
        chunked = (b"65\r\n" + b" " * 101 + b"\r\n0\r\n\r\n", {"Transfer-Encoding": "chunked"})
        for body, headers in [(b" " * 101, {}), chunked]:
            assert_refused(service.post("/v1/calls", body, headers), 413, "the limit of 100 bytes")


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
@pytest.mark.parametrize(
    ("path", "headers", "status", "cause"),
    [
        ("/v1/calls", {}, 413, "the limit of 16777216 bytes"),
        ("/v1/calls", {"Authorization": "Bearer wrong"}, 401, "the agent's token"),
        ("/v1/calls", {"Content-Type": "text/plain"}, 415, "application/json"),
        ("/v1/nothing", {}, 404, "no such route"),
    ],
)
def test_a_client_that_is_still_sending_reads_its_refusal(
    service, connection, path, headers, status, cause
):
    reply = service.post(path, b" " * (40 << 20), headers | {"Connection": connection})
    assert_refused(reply, status, cause)


def start_chunks(service):
    connection = service.connect()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {AGENT_TOKEN}"}
    connection.request("POST", "/v1/calls", None, headers | {"Transfer-Encoding": "chunked"})
    return closing(connection)


def test_an_endless_body_is_refused_at_the_limit_and_then_cut_off(service):
    mebibyte, sent = b"100000\r\n" + b" " * (1 << 20) + b"\r\n", 17
    with start_chunks(service) as connection:
        connection.send(mebibyte * sent)
        assert connection.sock.recv(12) == b"HTTP/1.1 413"
        with suppress(ConnectionError):
            while sent < 200:
                connection.send(mebibyte)
                sent += 1
    assert sent < 200


def test_a_broken_body_is_not_called_too_large(service):
    with start_chunks(service) as connection:
        connection.send(b"no length\r\n")
        response = connection.getresponse()
        assert (response.status, response.read()) == (400, b'{"error":"the body is incomplete"}')
