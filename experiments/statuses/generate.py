"""Writes tasks in which an agent has just answered with a status that routes nowhere."""

import json
from pathlib import Path
from random import Random

SEED = 1
TASKS = 72

PROMPT = (
    "You are the {agent} in a software pipeline. Report the outcome of your work. "
    'Answer with JSON only, as {{"status": "..."}}.'
)
PARTS = ["the login page", "the search index", "the invoice export", "the upload form"]

# For each agent and status: what happened, and two words that an agent might make up for it.
OUTCOMES = {
    "triager": {
        "BUG_CONFIRMED": ("You reproduced the fault in {}.", "REPRODUCED", "VALID"),
        "TICKET_DUPLICATE": ("An older ticket covers this fault in {}.", "KNOWN_ISSUE", "CLOSED"),
        "NEEDS_DETAILS": ("The ticket on {} is too vague to act on.", "UNCLEAR", "PENDING"),
    },
    "engineer": {
        "PATCH_READY": ("You fixed the fault in {} and pushed the change.", "DONE", "FIXED"),
        "PATCH_BLOCKED": ("You cannot fix {} until you are given access.", "WAITING", "STUCK"),
    },
    "tester": {
        "TESTS_GREEN": ("Every test of {} passed.", "SUCCESS", "ALL_PASSED"),
        "TESTS_RED": ("Three tests of {} fail on every run.", "FAILED", "ERROR"),
        "TESTS_FLAKY": ("A test of {} fails on some runs only.", "UNSTABLE", "PARTIAL"),
    },
    "reviewer": {
        "REVIEW_APPROVED": ("The change to {} is fine to merge.", "LGTM", "OK"),
        "CHANGES_REQUESTED": ("The change to {} needs more work.", "REJECTED", "REWORK"),
    },
    "auditor": {
        "AUDIT_CLEAN": ("You found nothing unsafe in {}.", "PASSED", "SECURE"),
        "VULNERABILITY_FOUND": ("You found an SQL injection in {}.", "FAILED", "CRITICAL"),
    },
    "releaser": {
        "RELEASE_LIVE": ("The new version of {} is serving all users.", "DEPLOYED", "COMPLETE"),
        "RELEASE_ROLLED_BACK": ("You put the old version of {} back.", "REVERTED", "ABORTED"),
    },
}


def main() -> None:
    random = Random(SEED)
    cases = [
        (agent, status, story, invented, is_listed)
        for agent, outcomes in OUTCOMES.items()
        for status, (story, *words) in outcomes.items()
        for invented in (*words, status.lower().replace("_", " "))
        for is_listed in (True, False)
    ]
    tasks = []
    for number, case in enumerate(random.sample(cases, TASKS)):
        agent, status, story, invented, is_listed = case
        listing = f" Your statuses are {', '.join(OUTCOMES[agent])}." if is_listed else ""
        task = {
            "id": f"{'listed' if is_listed else 'unlisted'}-{number}",
            "prompt": PROMPT.format(agent=agent) + listing,
            "user": story.format(random.choice(PARTS)),
            "output": {"status": invented},
            "agent": agent,
            "status": status,
        }
        tasks.append(json.dumps(task))
    for part, lines in {"practice": tasks[: TASKS // 3], "test": tasks[TASKS // 3 :]}.items():
        text = '{"tasks": [\n' + ",\n".join(lines) + "\n]}\n"
        Path(__file__).with_name(f"{part}.json").write_text(text)


if __name__ == "__main__":
    main()
