"""Running the service: probes, load, reload and shutdown."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

from service import AGENT_TOKEN, OPERATOR_TOKEN, PATIENCE, Service, wait_until

CALL = {"tool": "pay", "args": {"amount": 101}}


@contextmanager
def call_in_progress(service):
    """Has a request taken up with its body unsent. Gives a function that ends it."""
    body = json.dumps(CALL).encode()
    headers = {
        "Authorization": f"Bearer {AGENT_TOKEN}",
        "Content-Type": "application/json",
        "Content-Length": len(body),
        "Expect": "100-continue",
    }
    with closing(service.connect()) as connection:
        connection.request("POST", "/v1/calls", headers=headers)
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")

        def finish():
            connection.send(body)
            return json.load(connection.getresponse())

        yield finish


def is_listening(service):
    try:
        return bool(service.get("/healthz"))
    except ConnectionError:
        return False


def replace(path, old, new):
    draft = path.with_suffix(".draft")
    draft.write_text(path.read_text().replace(old, new))
    draft.replace(path)


def test_requests_at_once_are_limited_but_probes_are_not(binary, policy):
    with Service(binary, policy, "--max-requests", "1") as service:
        with call_in_progress(service) as finish:
            reply = service.post("/v1/calls", CALL)
            assert reply.status == 429
            assert reply.json["error"] == "the limit of 1 requests at once is reached"
            assert service.get("/healthz").status == service.get("/readyz").status == 200
            finish()
        assert service.post("/v1/calls", CALL).status == 200


def test_a_client_that_hangs_up_frees_its_place(binary, policy):
    with Service(binary, policy, "--max-requests", "1") as service:
        with call_in_progress(service):
            assert service.post("/v1/calls", CALL).status == 429
        wait_until(lambda: service.post("/v1/calls", CALL).status == 200)


def test_an_edited_policy_governs_the_next_call_and_a_broken_one_does_not(service, policy):
    before = service.get("/healthz").json["policy_version"]
    replace(policy, "<= 100", "<= 1000")
    assert service.post("/v1/calls", CALL).json["verdict"] == "allow"
    after = service.get("/healthz").json["policy_version"]
    replace(policy, "<= 1000", "<=")
    service.wait_for("an edit did not load")
    assert before != after == service.get("/healthz").json["policy_version"]


def test_an_edited_registry_governs_the_next_status_and_a_broken_one_does_not(service, policy):
    registry, status = policy.with_name("registry.yaml"), {"agent": "analyst", "status": "DONE"}
    assert service.post("/v1/statuses", status).json["reason"] == "REJECTED"
    replace(registry, "ANALYSED", "DONE")
    assert service.post("/v1/statuses", status).json["reason"] == "ALLOWED"
    replace(registry, "]", "")
    service.wait_for("an edit did not load")
    assert service.post("/v1/statuses", status).json["reason"] == "ALLOWED"


def test_shutdown_finishes_the_requests_in_progress(service):
    with call_in_progress(service) as finish:
        service.process.terminate()
        wait_until(lambda: not is_listening(service))
        answer = finish()
    assert (answer["verdict"], answer["id"]) == ("reject", 1)
    assert service.process.wait(PATIENCE) == 0


def test_schemathesis_finds_no_server_error(service, policy, tmp_path):
    # The routes that review and approve need decisions to work on, under the ids that get tried.
    replace(policy, "message: ${args.amount}", "otherwise: ask\n        message: ${args.amount}")
    for session in "abc":
        assert service.post("/v1/calls", CALL | {"session": session}).json["verdict"] == "hold"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {OPERATOR_TOKEN}"),
        *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
        *("--phases", "coverage,fuzzing", "--seed", "1", "--max-examples", "30"),
    ]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert len(service.get("/v1/decisions").json["decisions"]) > 3
    assert "panicked" not in service.log


def test_a_service_whose_store_is_deleted_is_not_ready_and_gives_no_ids(service, store):
    assert service.post("/v1/calls", CALL).json["id"] == 1
    for file in store.parent.glob(f"{store.name}*"):
        file.unlink()
    for _ in range(2):
        assert service.get("/readyz").status == 503
        assert service.post("/v1/calls", CALL).json["id"] is None
    service.wait_for("its file is gone")


def test_a_service_whose_store_is_made_anew_writes_to_that(service, store, binary):
    assert service.post("/v1/calls", CALL).json["id"] == 1
    for file in store.parent.glob(f"{store.name}*"):
        file.unlink()
    registry = store.with_name("registry.yaml")
    subprocess.run([binary, "status", "--registry", registry, "--agent", "nobody"], check=True)
    assert service.post("/v1/calls", CALL).json["id"] is None
    assert service.post("/v1/calls", CALL).json["id"] == 2
    service.close()
    assert len(subprocess.check_output([binary, "log", "--json"]).splitlines()) == 2


def test_a_backup_that_is_copied_over_the_store_is_not_written_to_in_silence(service, store):
    backup = store.with_name("backup.db")
    service.post("/v1/calls", CALL)
    with closing(sqlite3.connect(store)) as database:
        database.execute("VACUUM INTO ?", [str(backup)])
    # Enough for the log to be folded into the file, and to start again.
    for _ in range(20):
        service.post("/v1/calls", {"tool": "pay", "args": {"amount": 1, "note": "x" * 150_000}})
    shutil.copyfile(backup, store)
    assert [service.post("/v1/calls", CALL).json["id"] for _ in range(2)] == [None, None]
    assert service.get("/readyz").status == 503
    service.wait_for("was written over while it was open|malformed")
