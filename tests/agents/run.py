"""Runs the scenarios in the real agents. `scripts/try-agents` starts it in isolation."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import isolation
from clis import CLIS
from scenarios import SCENARIOS
from team import Team


def main(program: str, *names: str) -> int:
    isolation.enter()
    clis = [cli for cli in CLIS if cli.name in names]
    scenarios = [scenario for scenario in SCENARIOS if scenario.__name__ in names]
    if len(clis) + len(scenarios) < len(set(names)):
        known = [cli.name for cli in CLIS] + [scenario.__name__ for scenario in SCENARIOS]
        raise SystemExit(f"the agents and scenarios are {', '.join(known)}")
    failures = 0
    for cli in clis or CLIS:
        for scenario in scenarios or SCENARIOS:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                team = Team(Path(folder).resolve(), Path(program), cli, os.environ["PATH"])
                try:
                    scenario(team)
                    print(f"ok      {cli.name:8} {scenario.__name__}", flush=True)
                except (AssertionError, subprocess.TimeoutExpired) as failure:
                    failures += 1
                    print(f"FAILED  {cli.name:8} {scenario.__name__}: {failure}")
                    print(team.output[-2000:], flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
