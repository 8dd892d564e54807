"""With no room for the store, decisions follow `on_error` and none that has an id is lost."""

import resource
import sqlite3
from contextlib import closing

import pytest

from service import Service

POLICY = """
version: 1
on_error: %s
gates: [{name: cap, tools: pay, rules: [{require: args.amount <= 100}]}]
"""


def limit_files(service, size):
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def pay(service, amount):
    args = {"amount": amount, "note": "x" * 20_000}
    return service.post("/v1/calls", {"session": "s", "tool": "pay", "args": args}).json


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("on_error", ["allow", "reject"])
def test_the_store_fills_and_recovers(capped, store, tmp_path, on_error):
    policy = tmp_path / "gates.yaml"
    policy.write_text(POLICY % on_error)
    with Service(capped, policy) as service:
        limit_files(service, 1 << 20)
        answers = [pay(service, 1) for _ in range(40)]
        assert answers[0]["id"] is not None
        unrecorded = [answer for answer in answers if answer["id"] is None]
        assert {answer["verdict"] for answer in unrecorded} == {on_error}
        assert all("store" in answer["errors"][0]["message"] for answer in unrecorded)
        assert "store" in service.log
        assert pay(service, 500)["verdict"] == "reject"

        limit_files(service, resource.RLIM_INFINITY)
        answers.append(pay(service, 1))
        assert (answers[-1]["verdict"], answers[-1]["errors"]) == ("allow", [])

    with Service(capped, policy) as restarted:
        for id in {answer["id"] for answer in answers} - {None}:
            assert restarted.get(f"/v1/decisions/{id}").json["verdict"] == "allow"
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
