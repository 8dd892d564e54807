"""The agents are other people's programs, so they get no network and none of the user's keys."""

import fcntl
import os
import socket
import struct

# Python sets LC_CTYPE itself when it finds no locale.
ALLOWED_VARIABLES = {"PATH", "LC_CTYPE"}
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def enter() -> None:
    """Exits unless this process is isolated, and then brings up the loopback interface."""
    interfaces = {name for _, name in socket.if_nameindex()} - {"lo"}
    if interfaces:
        raise SystemExit(f"refused: the network has {sorted(interfaces)}. Run scripts/try-agents.")
    variables = set(os.environ) - ALLOWED_VARIABLES
    if variables:
        raise SystemExit("refused: the environment is not empty. Run scripts/try-agents.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
