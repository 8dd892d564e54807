"""Maturin, with the `forestall` command added to the wheel.

The command is the real binary and no Python script, since a hook starts it at every tool call.
"""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

#: Maturin packs the folder of this name, and pip installs its `scripts`.
DATA = Path("forestall._native.data")

build_sdist = maturin.build_sdist
get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_editable
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


def build_wheel(*args: Any, **options: Any) -> Any:
    with _command_in_place():
        return maturin.build_wheel(*args, **options)


def build_editable(*args: Any, **options: Any) -> Any:
    with _command_in_place():
        return maturin.build_editable(*args, **options)


@contextmanager
def _command_in_place() -> Iterator[None]:
    build = ["cargo", "build", "--locked", "--release", "--package", "forestall-cli"]
    printed = subprocess.check_output([*build, "--message-format", "json-render-diagnostics"])
    (command,) = filter(None, (json.loads(line).get("executable") for line in printed.splitlines()))
    scripts = DATA / "scripts"
    scripts.mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(command, scripts)
        yield
    finally:
        shutil.rmtree(DATA)
