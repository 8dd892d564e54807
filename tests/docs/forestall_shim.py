"""Stands for `forestall` on a page's PATH, so that `bash -e` goes on where a reader would.

A rejection or a finding counts as success. A command that keeps running is left in the background
once it is ready, as if in a second terminal. Usage: forestall_shim.py BINARY [ARGUMENT]...
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

VERDICT_CODES = (0, 2, 3)


def start(command, sign_of_life):
    """Returns once the command has printed `sign_of_life` and is still running."""
    with tempfile.NamedTemporaryFile(delete=False) as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    while True:
        time.sleep(0.2)
        printed = Path(log.name).read_text(encoding="utf-8")
        if process.poll() is not None:
            sys.exit(f"`forestall {command[1]}` stopped with {process.returncode}:\n{printed}")
        if sign_of_life in printed:
            print(printed, end="")
            return


def main(command):
    own = command[1 : command.index("--")] if "--" in command else command[1:]
    if "--help" not in own and (own[:1] == ["serve"] or "--listen" in own):
        start(command, "listening on")
    elif "--follow" in own:
        start(command, "")
    elif (code := subprocess.run(command).returncode) not in VERDICT_CODES:
        sys.exit(f"`forestall {' '.join(own)}` exited with {code}")


if __name__ == "__main__":
    main(sys.argv[1:])
