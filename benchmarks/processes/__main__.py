"""Benchmarks of the `forestall` command and the Python package, each a ratio within one run."""

import argparse
import tempfile
from pathlib import Path

from . import (
    guard,
    history,
    hook,
    proxy,
    replay,
    replicas,
    report,
    search,
    service,
    sessions,
    spans,
    totals,
)
from .bench import Bench

BENCHMARKS = {
    "guard": guard.run,
    "proxy": proxy.run,
    "hook": hook.run,
    "replay": replay.run,
    "spans": spans.run,
    "serve": service.run,
    "history": history.run,
    "totals": totals.run,
    "sessions": sessions.run,
    "report": report.run,
    "search": search.run,
    "replicas": replicas.run,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("forestall", type=Path, help="a release build of the command")
parser.add_argument("database", type=Path, help="the airline's db.json")
parser.add_argument("--only", choices=BENCHMARKS, action="append")
arguments = parser.parse_args()
for name in arguments.only or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch:
        BENCHMARKS[name](Bench(arguments.forestall.resolve(), arguments.database, Path(scratch)))
