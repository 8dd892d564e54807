"""The manual's figures follow from the transcripts in `experiments`."""

import json
import re
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def page(root):
    return (root / "docs/experiments.md").read_text(encoding="utf-8")


class Comparison:
    def __init__(self, binary, folder, *arms):
        files = [f"{arm}={folder}/results/{arm}.jsonl" for arm in arms]
        self.report = json.loads(subprocess.check_output([binary, "compare", "--json", *files]))

    def successes(self, arm):
        [found] = [it for it in self.report["arms"] if it["name"] == arm]
        return round(found["pass_k"][0] * found["tasks"])

    def change(self, arm):
        for found in self.report["differences"]:
            if found["arm"] == arm:
                points = [100 * value for value in (found["delta"], *found["ci"])]
                return "{:+.0f} ({:+.0f} to {:+.0f})".format(*points)
        return ""

    def count(self, name, arm):
        [found] = [it for it in self.report["measures"] if (it["name"], it["arm"]) == (name, arm)]
        return round(found["mean"] * found["tasks"])


def row(*cells):
    return ("| " + " | ".join(map(str, cells)) + " |").replace("|  |", "| |")


def test_the_desks_table(binary, root, page):
    arms = ["vanilla", "full-prompt", "full-bare", "full"]
    desk = Comparison(binary, root / "experiments/desk", *arms)
    for arm in arms:
        writes = desk.count("wrong_writes", arm), f"{desk.count('work_done', arm)} of 36"
        assert row(f"`{arm}`", desk.successes(arm), desk.change(arm), *writes) in page
    assert desk.count("then_stopped", "full-bare") == 32
    assert (desk.count("then_corrected", "full"), desk.count("then_stopped", "full")) == (20, 12)
    messages = Comparison(binary, root / "experiments/desk", "full-bare", "full")
    assert messages.change("full") == "+42 (+27 to +56)"


def test_the_statuses_table(binary, root, page):
    statuses = Comparison(binary, root / "experiments/statuses", "full-bare", "full")
    for arm in ["full-bare", "full"]:
        right = statuses.count("right_after_one_retry", arm), statuses.successes(arm)
        wrong = statuses.count("accepted_but_wrong", arm)
        assert row(f"`{arm}`", *right, statuses.change(arm), wrong) in page


@pytest.mark.parametrize("name", ["desk", "statuses"])
def test_the_tasks_are_those_of_the_seed(root, tmp_path, name):
    folder = root / "experiments" / name
    subprocess.run([sys.executable, shutil.copy(folder / "generate.py", tmp_path)], check=True)
    for committed in folder.glob("*.json"):
        assert (tmp_path / committed.name).read_text() == committed.read_text()


def test_the_manuals_tasks_run(lab, page):
    (lab.folder / "tasks.yaml").write_text(re.search("```yaml\n(.*?)```", page, re.DOTALL)[1])
    refund = [("refund", {"order_id": "A237", "amount": 250})]
    lab.endpoint.script = lambda messages: refund if "A237" in messages[-1]["content"] else "Yes."
    lab.run("--arms", "full")
    assert [trial["reward"] for trial in lab.trials("full")] == [1]
