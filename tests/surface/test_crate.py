"""What `scripts/package` puts into the command's crate."""

import py_compile
import subprocess

import pytest


# The wider scope runs it before the test gets an empty home, where rustup finds no toolchain.
@pytest.fixture(scope="module")
def packaged(root):
    """The crate's files, in a clone where Python has left a cache among the examples."""
    py_compile.compile(root / "examples/airline/server.py", doraise=True)
    command = ["cargo", "package", "--list", "--allow-dirty", "-p", "forestall-cli"]
    return subprocess.check_output(command, cwd=root, text=True).splitlines()


def test_the_examples_are_packaged_without_pythons_caches(packaged):
    assert "example-files/airline/server.py" in packaged
    assert [file for file in packaged if "__pycache__" in file] == []
