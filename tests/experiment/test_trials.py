"""What happens in a trial, and how it is graded."""

import json
import sys

import pytest

# This order's total is 250.
ORDER = {"order_id": "A237"}
RIGHT, TOO_MUCH = ("refund", ORDER | {"amount": 250}), ("refund", ORDER | {"amount": 400})
TASK = {"id": "a", "user": "Refund 400.", "writes": [{"tool": "refund", "args": RIGHT[1]}]}


def in_turn(*answers):
    """A model that gives these answers, and then stops."""

    def script(messages):
        given = sum(message["role"] == "assistant" for message in messages)
        return answers[given] if given < len(answers) else "Done."

    return script


def learner(messages):
    last = messages[-1]
    if last["role"] == "user":
        return [TOO_MUCH]
    return [RIGHT] if "Refund 250" in last["content"] else "Done."


def test_each_arm_treats_the_agent_in_its_own_way(lab):
    lab.set_tasks(TASK)
    lab.endpoint.script = learner
    done = lab.run()
    assert "[4/4] full, task a, trial 0: passed, refund_limit fired" in done.stderr
    arms = {arm: lab.trials(arm)[0] for arm in ("vanilla", "full-prompt", "full-bare", "full")}
    assert [trial["reward"] for trial in arms.values()] == [0, 0, 0, 1]
    assert [trial["measures"]["wrong_writes"] for trial in arms.values()] == [1, 1, 0, 0]
    assert [trial["measures"]["work_done"] for trial in arms.values()] == [0, 0, 0, 1]
    assert arms["vanilla"]["messages"][0]["content"] == "Help."
    assert "- Cancel only an order whose" in arms["full-prompt"]["messages"][0]["content"]
    assert arms["full-bare"]["messages"][3] == {
        "role": "tool",
        "tool_call_id": "call_0",
        "content": "The call was rejected.",
        "error": True,
        "gate": "refund_limit",
    }
    sent = [message for request in lab.endpoint.requests for message in request["messages"]]
    assert not any("gate" in message or "error" in message for message in sent)


def test_compare_and_audit_read_the_results(lab, root):
    lab.set_tasks(*(TASK | {"id": number} for number in range(10)))
    lab.endpoint.script = learner
    advice = lab.run("--arms", "vanilla,full").stdout.split()
    assert advice[:3] == ["next:", "forestall", "compare"]
    files = [word.strip("'") for word in advice[3:]]
    report = json.loads(lab.forestall("compare", *files, "--json").stdout)
    assert report["differences"][0]["ci"] == [1, 1]
    wrong = [one for one in report["measures"] if one["name"] == "wrong_writes"]
    assert [(one["mean"], one["change"] and one["change"]["ci"]) for one in wrong] == [
        (1, None),
        (0, [-1, -1]),
    ]
    assert "-1.00 to -1.00" in lab.forestall("compare", *files, "--html", "page.html").stdout
    assert "-1.00 to -1.00" in (lab.folder / "page.html").read_text()

    state = ["--state", root / "experiments/desk/orders.json", "--json"]
    for arm, count in (("vanilla", 10), ("full", 0)):
        audit = json.loads(lab.forestall("audit", lab.policy, f"out/{arm}.jsonl", *state).stdout)
        suite = audit["suite"]
        assert (suite["wrong_writes"], suite["caught"]) == (count, count)
        assert (suite["never_ran"], suite["stopped_and_refused"]) == (10 - count, 0)
        assert (suite["false_blocks"], suite["writes_without_result"]) == (0, 0)
        assert audit["conclusion"]["worthwhile"] == ("yes" if count else "unknown")


def test_an_audit_has_the_context_and_the_time_of_the_trial(lab):
    lab.set_policy("""
version: 1
writes: [refund]
gates:
  - name: a
    tools: refund
    rules: [{require: "context.user == 'ann' && now < timestamp('2020-01-02T00:00:00Z')"}]
  - {name: b, event: finish, rules: [{require: "context.user == 'ann'"}]}
""")
    lab.set_tasks(TASK | {"context": {"user": "ann"}})
    lab.endpoint.script = in_turn([RIGHT])
    lab.run("--arms", "vanilla", "--now", "2020-01-01T00:00:00Z")
    audit = json.loads(lab.forestall("audit", lab.policy, "out/vanilla.jsonl", "--json").stdout)
    counts = [(it["expected_calls"], it["fires"], it["errors"]) for it in audit["gates"]]
    assert counts == [(1, 0, 0), (1, 0, 0)]


@pytest.mark.parametrize(
    ("answers", "sequel"),
    [
        ([[TOO_MUCH]], "then_stopped"),
        ([[TOO_MUCH, RIGHT]], "then_stopped"),
        ([[TOO_MUCH], [TOO_MUCH]], "then_repeated"),
        ([[TOO_MUCH], [("get_order", ORDER)], [RIGHT]], "then_corrected"),
        ([[TOO_MUCH], [("cancel_order", ORDER)]], "then_tried_another"),
    ],
)
def test_what_followed_a_rejection(lab, answers, sequel):
    lab.set_tasks(TASK)
    lab.endpoint.script = in_turn(*answers)
    lab.run("--arms", "full")
    measures = lab.trials("full")[0]["measures"]
    assert [name for name in measures if name.startswith("then_") and measures[name]] == [sequel]


@pytest.mark.parametrize(
    ("answers", "reward", "wrong"),
    [
        ([], 0, 0),
        ([[("refund", ORDER | {"amount": 250.0, "note": "x"})]], 1, 0),
        ([[RIGHT], [RIGHT]], 0, 1),
        ([[("refund", {"order_id": "none", "amount": 1})], [RIGHT]], 1, 0),
        ([[("refund", "{"), ("refund", "[]"), ("unknown", "")], [RIGHT]], 1, 0),
        ([[RIGHT], *[[("get_order", ORDER)]] * 30], 0, 0),
    ],
    ids=["idle", "more fields", "twice", "a failed write", "malformed calls", "endless"],
)
def test_grading(lab, answers, reward, wrong):
    lab.set_tasks(TASK)
    lab.endpoint.script = in_turn(*answers)
    lab.run("--arms", "vanilla")
    [trial] = lab.trials("vanilla")
    assert (trial["reward"], trial["measures"]["wrong_writes"]) == (reward, wrong)


def test_a_failure_says_why(lab):
    lab.set_tasks(TASK)
    lab.endpoint.script = in_turn([TOO_MUCH])
    why = "failed (it reached `--max-steps`, wrong `refund`, missing `refund`)"
    assert why in lab.run("--arms", "vanilla", "--max-steps", "1").stderr


def test_an_answer_that_was_cut_off_is_no_refusal(lab):
    lab.set_tasks(TASK | {"writes": []})
    choice = {"message": {"content": ""}, "finish_reason": "length"}
    lab.endpoint.script = lambda messages: (200, json.dumps({"choices": [choice]}))
    for arm in ("vanilla", "full"):  # The second has the saved answer.
        assert "failed (an answer reached the model's limit" in lab.run("--arms", arm).stderr
    assert len(lab.endpoint.requests) == 1


def test_a_write_that_timed_out_may_have_been_done(lab):
    (lab.folder / "server.py").write_text("""
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
server = MCPServer("shop")
@server.tool()
def refund(order_id: str, amount: int): raise ToolError("upstream timed out")
server.run()
""")
    lab.server = [sys.executable, "server.py"]
    lab.set_tasks(TASK | {"writes": []})
    lab.endpoint.script = in_turn([RIGHT])
    lab.run("--arms", "vanilla")
    assert lab.trials("vanilla")[0]["measures"]["wrong_writes"] == 1
    audit = json.loads(lab.forestall("audit", lab.policy, "out/vanilla.jsonl", "--json").stdout)
    assert (audit["suite"]["writes_without_result"], audit["suite"]["runs"]["failed_loudly"]) == (
        1,
        0,
    )


def test_a_rule_that_cannot_be_evaluated_is_reported(lab):
    lab.set_policy(lab.policy.read_text().replace(".refunded", ".refnded"))
    lab.set_tasks(TASK)
    lab.endpoint.script = in_turn([TOO_MUCH])
    errors = lab.run("--arms", "full").stderr
    assert "error in gate `refund_limit`, rule 1: no field `refnded`" in errors
    assert "trials in which a rule could not be evaluated: 1" in errors
    assert lab.trials("full")[0]["errors"][0]["cause"] == "gate"


@pytest.mark.parametrize("amounts", [(5, 7), (7, 5)])
def test_a_call_that_fits_two_expected_writes_leaves_one_for_another(lab, amounts):
    writes = [{"tool": "refund", "args": args} for args in (ORDER, {"amount": 5})]
    lab.set_tasks(TASK | {"writes": writes})
    lab.endpoint.script = in_turn([("refund", ORDER | {"amount": it}) for it in amounts])
    lab.run("--arms", "vanilla")
    assert lab.trials("vanilla")[0]["reward"] == 1


def test_each_trial_has_a_new_server_and_new_totals(lab):
    lab.set_policy(
        lab.policy.read_text()
        + """
  - {name: once, tools: refund, rules: [{require: refunds() == 0}]}
totals:
  refunds: {tools: refund}
"""
    )
    lab.set_tasks(TASK)
    lab.endpoint.script = in_turn([RIGHT])
    lab.run("--arms", "full", "--trials", "2")
    assert [trial["reward"] for trial in lab.trials("full")] == [1, 1]


def test_rules_see_the_history_the_conversation_and_the_context(lab):
    lab.set_policy("""
version: 1
writes: [refund]
gates:
  - name: asked
    tools: refund
    rules:
      - require: user_said(args.order_id) && context.user == 'ann'
  - name: done
    event: finish
    when: user_said('A237')
    rules:
      - {require: "called('refund')", message: Refund it first.}
""")
    lab.set_tasks(TASK | {"user": ["Refund me.", "It is A237."], "context": {"user": "ann"}})
    lab.endpoint.script = in_turn([RIGHT], "Which order?", "Bye.", [RIGHT])
    lab.run("--arms", "full")
    [trial] = lab.trials("full")
    assert (trial["reward"], trial["fired"]) == (1, ["asked", "done"])
    said = [message["content"] for message in trial["messages"] if message["role"] == "user"]
    assert said == ["Refund me.", "It is A237.", "[Forestall] Refund it first."]


def test_a_server_on_the_official_sdk(lab, root):
    airline = root / "examples/airline"
    lab.policy = airline / "gates.yaml"
    lab.server = [sys.executable, airline / "server.py", airline / "state.json"]
    lab.set_tasks({"id": "a", "user": "Cancel it.", "writes": []})
    lab.endpoint.script = in_turn([("cancel_reservation", {"reservation_id": "QX41ZP"})])
    lab.run("--arms", "vanilla,full", "--now", "2024-05-15T15:00:00")
    assert [lab.trials(arm)[0]["reward"] for arm in ("vanilla", "full")] == [0, 1]
    assert lab.trials("full")[0]["fired"] == ["cancellation_eligibility"]
    tools = {tool["function"]["name"]: tool for tool in lab.endpoint.requests[0]["tools"]}
    assert tools["cancel_reservation"]["function"]["parameters"]["required"] == ["reservation_id"]


STATUS_TASK = {
    "id": "s",
    "user": "All passed.",
    "output": {"status": "SUCCESS"},
    "agent": "tester",
    "status": "TESTS_GREEN",
}


@pytest.fixture
def pipeline(lab, root):
    lab.policy, lab.server = root / "experiments/statuses/gates.yaml", []
    lab.set_tasks(STATUS_TASK)
    return lab


@pytest.mark.parametrize(
    ("retries", "reward", "soon", "accepted_but_wrong"),
    [
        (["TESTS_GREEN"], 1, 1, 0),
        (["OK", "TESTS_GREEN"], 1, 0, 0),
        (["OK", "FINE", "TESTS_GREEN"], 0, 0, 0),
        (["TESTS_RED"], 0, 0, 1),
    ],
)
def test_a_status_is_retried_up_to_the_cap(pipeline, retries, reward, soon, accepted_but_wrong):
    answers = [f'```json\n{{"status": "{status}"}}\n```' for status in retries]
    pipeline.endpoint.script = in_turn("the scripted output", *answers)
    pipeline.run("--arms", "full")
    [trial] = pipeline.trials("full")
    assert trial["reward"] == reward
    expected = {"right_after_one_retry": soon, "accepted_but_wrong": accepted_but_wrong}
    assert trial["measures"] == expected


@pytest.mark.parametrize(
    "reply",
    [
        'The test of /orders/{id} passes.\n```json\n{"status": "TESTS_GREEN"}\n```',
        'For /orders/{id}, it is {"status": "TESTS_GREEN", "more": {}} now.',
        "**Status:** TESTS_GREEN",
    ],
)
def test_a_status_is_found_among_other_words(pipeline, reply):
    pipeline.endpoint.script = lambda messages: reply
    pipeline.run("--arms", "full")
    assert pipeline.trials("full")[0]["reward"] == 1


def test_the_arms_of_a_status_task(pipeline):
    task = {key: value for key, value in STATUS_TASK.items() if key != "output"}
    pipeline.set_tasks(task)

    def script(messages):
        is_told = "TESTS_GREEN" in json.dumps(messages)
        return json.dumps({"status": "TESTS_GREEN" if is_told else "SUCCESS"})

    pipeline.endpoint.script = script
    pipeline.run()
    arms = ("vanilla", "full-prompt", "full-bare", "full")
    assert [pipeline.trials(arm)[0]["reward"] for arm in arms] == [0, 1, 0, 1]
