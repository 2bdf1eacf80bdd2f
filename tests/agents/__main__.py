"""Installs the agents while there is a network, then tests them where there is none."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from runtime.embedded.programs import BUBBLEWRAP, NATS, Programs, postgres
from signoff.home import Home
from signoff.presets import PRESETS
from tests.rig.forges.gitea import GITEA

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def install(agents=True):
    programs = Programs(Home.current().programs, lambda line: print(line, flush=True))
    for program in (NATS, postgres(None), BUBBLEWRAP, *[GITEA] * agents):
        programs.require(program)
    for preset in PRESETS.values() if agents else ():
        preset.install(programs)
        for tool in preset.tools:
            programs.require(tool)
    return programs.folder


def leave_the_network():
    """An ordinary user keeps their id, so the powers that this needs end with the next exec."""
    user, group = os.geteuid(), os.getegid()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        raise OSError(ctypes.get_errno(), "unshare")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def sealed(programs, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "SIGNOFF_PROGRAMS": str(programs)}
        try:
            return subprocess.call(
                command, cwd=Path(__file__).parents[2], env=env, preexec_fn=leave_the_network
            )
        except subprocess.SubprocessError:
            return "No network namespace could be made. It takes root, or user namespaces."


if __name__ == "__main__":
    sys.exit(sealed(install(), "-n", "2", "tests/agents", *sys.argv[1:]))
