"""A server that the test plays: its input and output are joined to a socket of the test's.

It exits when the test hangs up. With `stubborn`, it ignores SIGTERM and the end of its input.
"""

import os
import signal
import socket
import sys
import threading


def pass_input(test: socket.socket, *, stubborn: bool) -> None:
    while data := os.read(0, 1 << 16):
        test.sendall(data)
    if not stubborn:
        test.shutdown(socket.SHUT_WR)


def main() -> None:
    stubborn = "stubborn" in sys.argv
    if stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    test = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    test.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=lambda: pass_input(test, stubborn=stubborn), daemon=True).start()
    for line in test.makefile("rb"):
        if line == b"crash\n":
            os._exit(7)
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
