"""The parts of the τ²-bench harness that run without τ²-bench."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from forestall import Gates
from forestall._native import Arm
from forestall.tau2._cli import main
from forestall.tau2._experiment import run_missing
from forestall.tau2._results import Results
from forestall.tau2._transcript import fired, for_saving, without_rejections

AIRLINE = Path(__file__).parents[2] / "examples/airline"
POLICY = AIRLINE / "gates.yaml"
STATE = json.loads((AIRLINE / "state.json").read_bytes())
NOW = "2024-05-15T15:00:00"
PAPER = ["cancellation_eligibility", "must_read_before_write"]
FORBIDDEN = {"reservation_id": "QX41ZP"}


def calls(*names, content=None):
    made = [{"id": "", "name": name} for name in names]
    return {"role": "assistant", "content": content, "tool_calls": made or None}


def result(content, **more):
    return {"role": "tool", "id": "", "content": content, "error": False, **more}


def test_a_rejected_call_goes_with_its_result():
    messages = [calls("cancel"), result("No.", gate="g"), calls(content="Sorry.")]
    assert without_rejections(messages) == [calls(content="Sorry.")]


def test_parallel_calls_with_empty_ids_are_paired_by_position():
    messages = [calls("a", "b", "c"), result("A"), result("No.", gate="g"), result("C")]
    assert without_rejections(messages) == [calls("a", "c"), result("A"), result("C")]
    assert messages[0] == calls("a", "b", "c")


def test_what_the_agent_said_beside_a_rejected_call_stays():
    messages = [calls("cancel", content="It is $50."), result("No.", gate="g")]
    assert without_rejections(messages) == [calls(content="It is $50.")]


def test_a_tools_own_error_and_a_retry_that_ran_stay():
    ran = [calls("cancel"), result("Error: full", error=True), calls("cancel"), result("done")]
    assert without_rejections([calls("cancel"), result("No.", gate="g"), *ran]) == ran


def test_the_saved_transcript_keeps_rejections_as_errors():
    messages = [calls("a", "a") | {"raw_data": {}}, result("No.", gate="g"), result("", gate="g")]
    assert for_saving(messages)[:2] == [calls("a", "a"), result("No.", gate="g", error=True)]
    assert fired(messages) == ["g"]
    assert fired([calls("a"), result("A")]) == []


def read_arms(names, policy, paper_gates):
    return Arm.all(names, str(policy), paper_gates)


def cancel(name, policy=POLICY):
    [arm] = read_arms([name], policy, PAPER)
    return Gates(arm.engine(), {}, STATE, NOW).session().decide("cancel_reservation", FORBIDDEN)


def test_only_paper_arms_enforce_a_gate_that_the_file_has_warn():
    assert cancel("paper").gate == "cancellation_eligibility"
    assert cancel("paper-without-cancellation_eligibility").gate == "must_read_before_write"
    assert cancel("full-without-cancellation_eligibility").verdict == "warn"


def test_a_bare_arm_gives_no_reason():
    assert str(cancel("paper-bare")) == "The call was rejected."


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n\r\n")])
def test_editing_a_policy_keeps_its_words(tmp_path, mark, newline):
    lines = [
        "version: 1",
        "gates:",
        "- {name: a, tools: ['*'], mode: off, rules: [{require: 'false', message: Never.}]}",
        "- {name: b, tools: ['*'], rules: [{require: 'false', message: Désolé.}]}",
    ]
    (tmp_path / "gates.yaml").write_bytes((mark + newline.join(lines)).encode())
    assert "Désolé." in str(cancel("full", tmp_path / "gates.yaml"))


def test_an_arm_has_the_gates_of_included_files(tmp_path):
    (tmp_path / "all.yaml").write_text(f"version: 1\ninclude: [{json.dumps(str(POLICY))}]")
    assert str(cancel("paper-bare", tmp_path / "all.yaml")) == "The call was rejected."


def test_a_prompt_arm_has_descriptions_and_no_gates():
    [arm] = read_arms(["paper-prompt"], POLICY, PAPER)
    assert arm.engine() is None
    assert arm.prompt.count("\n- ") == 2
    assert "- The agent has seen a reservation before it changes it." in arm.prompt


def test_each_gate_is_left_out_once():
    arms = read_arms(["paper-without-each", f"paper-without-{PAPER[0]}"], POLICY, PAPER)
    assert [arm.name for arm in arms] == [f"paper-without-{gate}" for gate in PAPER]
    sessions = [Gates(arm.engine(), {}, STATE, NOW).session() for arm in arms]
    assert [one.decide("cancel_reservation", FORBIDDEN).gate for one in sessions] == PAPER[::-1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--arms", "gated"], "there is no arm `gated`"),
        (["--arms", "paper-without-known_user"], "the arm `paper` has no gate `known_user`"),
        (["--paper-gates", "known_user"], "`paper-without-known_user` has no gates"),
        (["--paper-gates", "nothing"], "`nothing`"),
        (["--trials", "0"], "`0` is not a whole number above 0"),
        (["--now", "noon"], "`noon` is not a time"),
        (["--agent-llm-args", "{secret"], "--agent-llm-args: expected a JSON object\n"),
        ([], "install τ²-bench from"),
    ],
)
def test_a_run_that_cannot_start_says_why(tmp_path, capsys, monkeypatch, flags, message):
    monkeypatch.setitem(sys.modules, "tau2", None)
    models = ["--agent-llm", "a", "--user-llm", "u"]
    assert main([str(POLICY), "--out", str(tmp_path), "--now", NOW, *models, *flags]) == 1
    assert message in capsys.readouterr().err


def run(path, trials, failing=None):
    """The trials that were started, and how many of them failed."""
    started = []

    def trial(arm, task, number):
        started.append(number)
        if number == failing:
            raise ConnectionError("the endpoint is down")
        return {"task_id": task.id, "trial": number, "reward_info": {"reward": 1}}

    task = SimpleNamespace(id="7", model_dump=lambda mode: {"id": "7"})
    benchmark = SimpleNamespace(tasks=[task], run=trial)
    results = {read_arms(["vanilla"], POLICY, [])[0]: Results(path, {"seed": 1}, {})}
    return started, run_missing(benchmark, results, trials=trials, concurrency=1)


def test_a_run_resumes_with_failed_and_new_trials(tmp_path, capsys):
    path = tmp_path / "vanilla.json"
    assert run(path, 3, failing=1) == ([0, 1, 2], 1)
    assert "task 7, trial 1: ConnectionError: the endpoint is down" in capsys.readouterr().err
    assert run(path, 4) == ([1, 3], 0)
    assert len(json.loads(path.read_bytes())["simulations"]) == 4


def test_a_run_with_other_settings_does_not_resume(tmp_path):
    run(tmp_path / "a.json", 1)
    with pytest.raises(ValueError, match="was run with another `seed`"):
        Results(tmp_path / "a.json", {"seed": 2}, {})


@pytest.mark.parametrize("text", ["", "[]", '{"simulations": []}'])
def test_another_file_is_not_overwritten(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match="is not a results file of this harness"):
        run(tmp_path / "a.json", 1)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.json"
    run(path, 1)
    before = path.read_bytes()
    with pytest.raises(TypeError):
        Results(path, {"seed": 1}, {}).add({"id": "7"}, {"trial": 1, "unwritable": object()})
    assert [one.read_bytes() for one in tmp_path.glob("a.*")] == [before]


def test_only_paper_arms_let_a_call_through_on_an_error():
    def verdict(name):
        [arm] = read_arms([name], POLICY, ["cancellation_eligibility"])
        gates = Gates(arm.engine(), {}, {}, NOW)
        return gates.session().decide("cancel_reservation", FORBIDDEN).verdict

    assert (verdict("paper"), verdict("full")) == ("allow", "reject")
