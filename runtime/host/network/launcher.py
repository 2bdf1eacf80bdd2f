"""Runs first in a sandbox: it passes listening sockets to the host, and starts the command.

A socket stays in the network in which it was made, so the host then accepts connections inside the
sandbox. This is a plain script with as few imports as possible, since every command waits for it.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys


def tune(listener: _socket.socket) -> None:
    """Turns pacing off, as BBR has it. Loopback is never congested, so it only slows downloads."""
    try:
        listener.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_CONGESTION, b"reno")
    except OSError:  # A kernel without this option is only slower.
        return


if __name__ == "__main__":
    descriptor, addresses, *command = sys.argv[1:]
    host = _socket.socket(fileno=int(descriptor))
    for address, port in (each.split(":") for each in addresses.split()):
        tune(listener := _socket.socket())
        listener.bind((address, int(port)))
        listener.listen(1024)
        rights = listener.fileno().to_bytes(4, sys.byteorder)
        host.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
        listener.close()
    host.close()
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"{command[0]} cannot be started: {error.strerror}")
