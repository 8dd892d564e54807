"""Asking once, resuming, and runs that cannot go ahead."""

import json
import subprocess
import threading

import pytest

TASKS = [{"id": name, "user": f"I am {name}.", "writes": []} for name in "abc"]


@pytest.fixture(autouse=True)
def tasks(lab):
    lab.set_tasks(*TASKS)


@pytest.mark.parametrize("concurrency", ["1", "5"])
def test_a_request_is_answered_once_for_each_trial(lab, concurrency):
    lab.run("--trials", "2", "--concurrency", concurrency)
    # Only the arm with another prompt diverges.
    assert len(lab.endpoint.requests) == len(TASKS) * 2 * 2
    assert len(lab.trials("full")) == len(TASKS) * 2
    lab.run("--trials", "2", "--arms", "full-without-each")
    assert len(lab.endpoint.requests) == len(TASKS) * 2 * 2


def test_a_trial_that_could_not_run_is_not_scored_and_is_retried(lab):
    lab.endpoint.script = lambda messages: (400, "too long") if "b." in str(messages) else "Done."
    errors = lab.fail("--arms", "full")
    assert "task b, trial 0: not run: the endpoint answered with HTTP 400: too long" in errors
    assert [trial["task_id"] for trial in lab.trials("full")] == ["a", "c"]
    lab.endpoint.script = lambda messages: "Done."
    assert lab.run("--arms", "full").stderr == "[1/1] full, task b, trial 0: passed\n"


def test_a_busy_endpoint_is_tried_again(lab):
    answers = iter([(429, "busy"), "Done.", "Done.", "Done."])
    lab.endpoint.script = lambda messages: next(answers)
    lab.run("--arms", "full")
    assert len(lab.endpoint.requests) == 4


def test_a_killed_run_resumes_and_a_second_cannot_join_it(lab):
    reached, released = threading.Event(), threading.Event()

    def script(messages):
        if "b." in str(messages):
            reached.set()
            released.wait(60)
        return "Done."

    lab.endpoint.script = script
    with subprocess.Popen([lab.binary, *lab.command("--arms", "full")], cwd=lab.folder) as first:
        assert reached.wait(60)
        assert "another experiment is writing" in lab.fail("--arms", "full")
        first.kill()
    released.set()
    with (lab.folder / "out/full.jsonl").open("a") as results:
        results.write('{"task_id": "b", "tri')
    lab.run("--arms", "full")
    assert [trial["task_id"] for trial in lab.trials("full")] == ["a", "b", "c"]


def test_results_that_an_editor_has_saved_resume(lab):
    lab.run("--arms", "full")
    path = lab.folder / "out/full.jsonl"
    path.write_bytes(("\ufeff" + "\r\n\r\n".join(path.read_text().splitlines()[:2])).encode())
    assert lab.run("--arms", "full").stderr.startswith("[1/1] full, task c")
    assert "3" in lab.forestall("compare", "full=out/full.jsonl").stdout


def test_results_are_never_mixed_or_overwritten(lab):
    lab.run("--arms", "full")
    assert "another model;" in lab.fail("--arms", "full", "--model-args", '{"temperature": 1}')
    lab.set_tasks(TASKS[0] | {"user": "Other words."})
    assert "another task;" in lab.fail("--arms", "full")
    lab.set_tasks(*TASKS)
    lab.set_policy(lab.policy.read_text().replace("Tell the", "Inform the"))
    assert "another policy;" in lab.fail("--arms", "full")
    (lab.folder / "out/vanilla.jsonl").write_text("my notes")
    assert "vanilla.jsonl:1: no experiment wrote this line" in lab.fail("--arms", "vanilla")
    assert (lab.folder / "out/vanilla.jsonl").read_text() == "my notes"


def test_arms_that_are_run_apart_have_one_set_up(lab):
    lab.run("--arms", "vanilla")
    (lab.folder / "out/notes.jsonl").write_text("my notes")
    errors = lab.fail("--arms", "full", "--model-args", '{"temperature": 1}')
    assert "vanilla.jsonl` has the task `a` from a run with another model;" in errors
    lab.run("--arms", "full")
    assert {it.stat().st_mode & 0o777 for it in lab.folder.glob("out/[afv]*")} == {0o600}


def test_an_edit_to_the_file_of_tools_is_another_policy(lab):
    tools = lab.folder / "tools.json"
    tools.write_text('[{"name": "refund", "inputSchema": {}}]')
    lab.set_policy(lab.policy.read_text() + "tools: tools.json\n")
    lab.run("--arms", "full")
    tools.write_text('[{"name": "refund", "inputSchema": {"required": ["amount"]}}]')
    assert "another policy;" in lab.fail("--arms", "full")


@pytest.mark.parametrize("host", ["127.0.0.1", "model.invalid"])
def test_only_another_machine_is_reached_through_the_users_proxy(lab, monkeypatch, host):
    """The endpoint is the proxy too, and a proxy is sent the whole URL."""
    monkeypatch.setenv("HTTP_PROXY", lab.endpoint.url.removesuffix("/v1"))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    base = lab.endpoint.url = lab.endpoint.url.replace("127.0.0.1", host)
    lookup = {"http": {"url": f"{base}/fact", "body": {"messages": []}}}
    gate = {"name": "a", "event": "finish", "rules": [{"require": "fact() != null"}]}
    policy = {"version": 1, "writes": ["refund"], "lookups": {"fact": lookup}, "gates": [gate]}
    lab.set_policy(json.dumps(policy))
    lab.run("--arms", "full")
    start = "/v1" if host == "127.0.0.1" else base
    paths = {request["path"] for request in lab.endpoint.requests}
    assert paths == {f"{start}/chat/completions", f"{start}/fact"}


def test_the_key_reaches_only_the_endpoint(lab, monkeypatch):
    lab.server = ["sh", "-c", 'env >&2; exec "$@"', "sh", *lab.server]
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")
    lab.run("--arms", "vanilla")
    assert lab.endpoint.requests[0]["path"] == "/v1/chat/completions"
    assert "Authorization" not in lab.endpoint.requests[0]["headers"]

    monkeypatch.setenv("FORESTALL_MODEL_KEY", "sk-secret")
    lab.endpoint.script = lambda messages: (401, "sk-secret is wrong")
    errors = lab.fail("--arms", "full-prompt")
    assert lab.endpoint.requests[-1]["headers"]["Authorization"] == "Bearer sk-secret"
    assert "[key] is wrong" in errors
    assert "sk-secret" not in errors


@pytest.mark.parametrize("body", ["", "<html>", "{}", '{"choices": []}'])
def test_an_endpoint_of_another_kind_stops_the_run(lab, body):
    lab.endpoint.script = lambda messages: (200, body)
    errors = lab.fail()
    assert "is no chat completion" in errors
    assert "8 trials in a row could not be run" in errors


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ([], "the task `a` needs tools"),
        (["no-such-program"], "cannot start the server `no-such-program`"),
        (["true"], "the server has stopped"),
    ],
)
def test_a_server_that_is_not_there(lab, server, message):
    lab.server = server
    assert lab.fail().count(message) == 1


def expecting(args):
    return f"tasks: [{{id: a, user: Hi, writes: [{{tool: refund, args: {args}}}]}}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks: []", "there are no tasks"),
        ("tasks: [{id: a, user: Hi}]", "does not say what is expected"),
        ("tasks: [{id: a, user: [], writes: []}]", "the user must say something"),
        ("tasks: [{id: a, user: Hi, write: []}]", "did you mean `writes`"),
        ("tasks: [{id: a, user: Hi, writes: [{tool: refnd}]}]", "`refnd` is not among"),
        (expecting("{amout: 1}"), "did you mean `amount`"),
        (expecting("{amount: '1'}"), 'args.amount: "1" is not of type'),
        ("tasks: [{id: a, user: Hi, agent: x}]", "give both `agent` and `status`"),
        ("tasks: [{id: a, user: Hi, agent: x, status: Y}]", "the policy has no `status:`"),
        ("tasks: [{id: 1, user: Hi, writes: []}, {id: '1', user: Hi, writes: []}]", "another task"),
    ],
)
def test_a_mistake_in_the_tasks_is_shown_at_its_place(lab, text, message):
    (lab.folder / "tasks.yaml").write_text(text)
    errors = lab.fail()
    assert message in errors
    assert "tasks.yaml:1:" in errors


def test_a_policy_with_no_writes_cannot_grade(lab):
    lab.set_policy(lab.policy.read_text().replace("writes:", "# writes:"))
    assert "the policy has no `writes:`" in lab.fail()


def test_a_misspelt_write_would_go_ungraded(lab):
    lab.set_policy(lab.policy.read_text().replace("[refund,", "[refnd, other_servers_tool,"))
    errors = lab.fail()
    assert "the server has no tool `refnd`" in errors
    assert "other_servers_tool`" not in errors
    assert not lab.endpoint.requests


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("tool: get_order", "tool: get_ordr", "gates.yaml:7: unknown tool `get_ordr`"),
        ("[refund, cancel_order]", "[refund]", "`cancel_order` is not among the policy's"),
        ("lock: args.order_id", "mode: warn", "`refund_limit` is in warn mode"),
        ("left > 0\n", "left > 0\n        otherwise: ask\n", "`refund_limit` asks a person"),
    ],
)
def test_what_may_spoil_a_run_is_said_before_it(lab, old, new, warning):
    lab.set_policy(lab.policy.read_text().replace(old, new))
    assert warning in lab.run("--arms", "full").stderr.splitlines()[0]
