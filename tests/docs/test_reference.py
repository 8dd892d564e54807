"""The reference is what the code says."""

import subprocess
import sys

from manual import ROOT, read


def test_the_reference_is_current(binary):
    written = subprocess.check_output([sys.executable, ROOT / "scripts/reference.py", binary])
    advice = "run `python3 scripts/reference.py target/debug/forestall > docs/reference.md`"
    assert read("docs/reference.md") == written.decode(), advice
