"""Tracks the processes of a home. This module imports little, to keep the supervisor small."""

import sys

from filelock import FileLock, Timeout

from runtime.embedded.managed_process import ALONE, ManagedProcess
from signoff.home import Home

NAMES = ("server", "host", "postgres", "nats")


class Processes:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.managed = {name: self._process(name) for name in NAMES}
        self.supervisor = self._process("supervisor")
        self.wanted = home.path / "run/wanted"
        """This file exists from `signoff up` until `signoff down`."""

    def lock(self) -> FileLock:
        """Returns the lock that is held while any process is being started or stopped."""
        return FileLock(self._home.path / "run/lock")

    def is_busy(self) -> bool:
        """Returns whether the lock is held for longer than the supervisor's brief checks take."""
        try:
            if self.wanted.exists():
                with self.lock().acquire(timeout=0.3):
                    return False
        except Timeout:
            return True
        return False

    def standalone(self) -> list[str]:
        """Names the processes that run as `signoff server` or `signoff host`."""
        return [name for name, each in self.managed.items() if each.pid and each.release == ALONE]

    def missing(self) -> list[str]:
        """Names the processes that `signoff up` would have to start."""
        addresses = self._home.addresses()
        outside = {"postgres": addresses.outside_database, "nats": addresses.outside_nats}
        return [name for name, each in self.managed.items() if not (each.pid or outside.get(name))]

    def _process(self, name: str) -> ManagedProcess:
        home = self._home.path
        return ManagedProcess(name, home / f"run/{name}.pid", home / f"logs/{name}.log")


def module_command(name: str) -> list[str]:
    """Returns the command for a module. -E and -P ignore PYTHONPATH and the working folder."""
    return [sys.executable, "-E", "-P", "-u", "-m", f"signoff.{name}"]
