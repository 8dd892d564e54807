"""What the proxy's own standard input and output may be connected to."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing

from stdio_rig import PATIENCE, POLICY, notification

ECHO = [
    sys.executable,
    "-c",
    "import sys\nfor line in sys.stdin: print(line, end='', flush=True)",
]
# More than a pipe or a socket holds at once.
LARGE = json.dumps(notification("notifications/message", data="x" * 1_000_000)).encode() + b"\n"


def test_one_socket_carries_both_ways_and_blocks_again_afterwards(command, policy_file):
    policy_file.write_text(POLICY)
    ours, theirs = socket.socketpair()
    with ours, theirs, closing(ours.makefile("rb")) as answers:
        ours.settimeout(PATIENCE)
        proxy = subprocess.Popen([*command, "--", *ECHO], stdin=theirs, stdout=theirs)
        ours.sendall(LARGE)
        assert answers.readline() == LARGE
        ours.shutdown(socket.SHUT_WR)
        assert proxy.wait(PATIENCE) == 0
        assert os.get_blocking(theirs.fileno())


def test_files_can_stand_in_for_a_client(command, policy_file, tmp_path):
    policy_file.write_text(POLICY)
    requests, answers = tmp_path / "requests", tmp_path / "answers"
    requests.write_bytes(LARGE)
    with requests.open("rb") as stdin, answers.open("wb") as stdout:
        subprocess.run([*command, "--", *ECHO], stdin=stdin, stdout=stdout, check=True)
    assert answers.read_bytes() == LARGE


def test_an_output_that_the_server_shares_for_its_errors_still_blocks(command, policy_file):
    policy_file.write_text(POLICY)
    server = [sys.executable, "-c", "import os; print('blocks:', os.get_blocking(2))"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, "--", *server], **pipes) as proxy:
        assert b"blocks: True" in proxy.stdout.read()
