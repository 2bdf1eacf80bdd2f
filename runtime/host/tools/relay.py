"""The program that an agent starts as its MCP server. It joins its pipes to the host's socket.

It runs in the sandbox as a plain script, so it imports nothing of Signoff's.
"""

import os
import socket
import sys
import threading


def _pass_on(host: socket.socket) -> None:
    while chunk := os.read(0, 2**16):
        host.sendall(chunk)
    os._exit(0)


if __name__ == "__main__":
    host = socket.socket(socket.AF_UNIX)
    host.connect(sys.argv[1])
    threading.Thread(target=_pass_on, args=[host], daemon=True).start()
    while data := host.recv(2**16):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
