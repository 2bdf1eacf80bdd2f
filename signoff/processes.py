"""Which processes of a home are running. It imports little, which keeps the supervisor small."""

import sys

from filelock import FileLock, Timeout

from runtime.embedded.managed_process import ALONE, ManagedProcess
from signoff.home import Home

NAMES = ("server", "host", "postgres", "nats")


class Processes:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.parts = {name: self._part(name) for name in NAMES}
        self.supervisor = self._part("supervisor")
        self.wanted = home.path / "run/wanted"
        """This file exists from `signoff up` until `signoff down`."""

    def lock(self) -> FileLock:
        """Whoever starts or stops a part holds this lock meanwhile."""
        return FileLock(self._home.path / "run/lock")

    def is_busy(self) -> bool:
        """Whether a part is being started or stopped. The supervisor's brief looks do not count."""
        try:
            if self.wanted.exists():
                with self.lock().acquire(timeout=0.3):
                    return False
        except Timeout:
            return True
        return False

    def alone(self) -> list[str]:
        """The parts that are running as `signoff server` or `signoff host`."""
        return [name for name, part in self.parts.items() if part.pid and part.release == ALONE]

    def missing(self) -> list[str]:
        """The parts that `signoff up` would have to start."""
        addresses = self._home.addresses()
        outside = {"postgres": addresses.outside_database, "nats": addresses.outside_nats}
        return [name for name, part in self.parts.items() if not (part.pid or outside.get(name))]

    def _part(self, name: str) -> ManagedProcess:
        home = self._home.path
        return ManagedProcess(name, home / f"run/{name}.pid", home / f"logs/{name}.log")


def module_command(name: str) -> list[str]:
    """-E and -P keep the caller's folder and PYTHONPATH out of the import path."""
    return [sys.executable, "-E", "-P", "-u", "-m", f"signoff.{name}"]
