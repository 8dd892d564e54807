"""The harness's arguments and messages."""

import json
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from forestall._native import Arm
from forestall.tau2._experiment import run_missing
from forestall.tau2._results import Json, Results

_ARMS = "vanilla,paper,full,paper-bare,paper-prompt,paper-without-each"
_PAPER_GATES = "cancellation_eligibility,baggage_allowance,passenger_count,must_read_before_write"
# Trials are comparable only while these stay the same.
_SETTINGS = ("domain", "agent", "agent_llm", "user", "user_llm", "now", "seed", "max_steps")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        _run(_parser().parse_args(argv))
    except ModuleNotFoundError as error:
        print(
            f"error: `{error.name}` is not installed; install τ²-bench from "
            "https://github.com/sierra-research/tau2-bench (`tau2` on PyPI is unrelated)",
            file=sys.stderr,
        )
    except (ValueError, KeyError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted; the same command resumes", file=sys.stderr)
        return 130
    else:
        return 0
    return 1


def _run(options: Namespace) -> None:
    arms = Arm.all(options.arms, str(options.policy), options.paper_gates)

    # This needs τ²-bench, which `--help` does not.
    from forestall.tau2._benchmark import Benchmark

    benchmark = Benchmark(options)
    settings, info = {key: getattr(options, key) for key in _SETTINGS}, benchmark.info()
    results = {
        arm: Results(options.out / f"{arm.name}.json", settings | {"policy": arm.digest}, info)
        for arm in arms
    }
    options.out.mkdir(parents=True, exist_ok=True)
    failed = run_missing(benchmark, results, trials=options.trials, concurrency=options.concurrency)
    if failed:
        raise ValueError(f"{failed} of the trials could not be run; the same command retries them")
    files = [f"{arm.name}={one.path}" for arm, one in results.items()]
    print("next:", shlex.join(["forestall", "compare", *files]))


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Exit code 2 is kept for findings, as in `forestall`."""
        raise ValueError(message)


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="python -m forestall.tau2", description="Runs τ²-bench with and without gates."
    )

    def flag(name: str, help: str, default: str | None = None, **more: Any) -> None:
        shown = f"{help} (default: {default})" if default else help
        parser.add_argument(name, help=shown, default=default, **more)

    flag("policy", "the policy file", type=Path)
    flag("--out", "the folder for ARM.json files, to start or resume", type=Path, required=True)
    flag("--now", "the time in the domain's world", type=_time, required=True)
    flag("--agent-llm", "the agent's model, as LiteLLM names it", required=True)
    flag("--user-llm", "the simulated user's model", required=True)
    for side in ("agent", "user"):
        flag(f"--{side}-llm-args", "the model's arguments", '{"temperature": 0}', type=_object)
    flag("--arms", "the arms to run", _ARMS, type=_names)
    flag("--paper-gates", "the gates that `paper` arms enforce", _PAPER_GATES, type=_names)
    flag("--domain", "τ²-bench's domain", "airline")
    flag("--tasks", "only the tasks with these ids", type=_names)
    flag("--trials", "trials of each task in each arm", "5", type=_count)
    flag("--seed", "the seed of the trials' seeds", "300", type=int)
    flag("--max-steps", "the steps after which a trial fails", "200", type=_count)
    flag("--concurrency", "trials to run at once", "3", type=_count)
    flag("--agent", "an agent in τ²-bench's registry", "llm_agent")
    flag("--user", "a user in τ²-bench's registry", "user_simulator")
    return parser


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(",")))


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def _time(text: str) -> str:
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        raise ArgumentTypeError(f"`{text}` is not a time like 2024-05-15T15:00:00") from None


def _object(text: str) -> Json:
    """The text is never quoted in an error, since it may hold a key."""
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ArgumentTypeError("expected a JSON object")
    return value
