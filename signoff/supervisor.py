"""The process that `signoff up` leaves behind. It restarts any other process that dies."""

import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from signoff.home import Home
from signoff.processes import Processes, module_command

POLL_SECONDS = 0.5
DELAY_SECONDS_MAX = 30
STEADY_SECONDS = 10
"""A process that has run this long is restarted at once when it next dies."""


@dataclass
class BackOff:
    """When a process may next be restarted: at once, and then after 1, 2, 4… seconds."""

    delay: float = 0
    restarted_at: float = 0

    def is_due(self, now: float) -> bool:
        return now >= self.restarted_at + self.delay

    def note_restart(self, now: float) -> None:
        self.restarted_at, self.delay = now, min(self.delay * 2 or 1, DELAY_SECONDS_MAX)

    def note_running(self, now: float) -> None:
        if now >= self.restarted_at + STEADY_SECONDS:
            self.delay = 0


def supervise(processes: Processes) -> None:
    """Restarts dead processes until `signoff down`, or until the home is deleted."""
    back_offs: dict[str, BackOff] = defaultdict(BackOff)
    while processes.wanted.exists():
        with suppress(OSError):  # A full disk kills processes too, and they are restarted after it.
            _restart_dead(processes, back_offs)
        time.sleep(POLL_SECONDS)


def _restart_dead(processes: Processes, back_offs: dict[str, BackOff]) -> None:
    """Restarts what is due, from a new process, which has the installed code after an upgrade."""
    if missing := processes.missing():
        with processes.lock():  # `restart` or `up` may have just stopped it on purpose.
            missing = processes.missing()
    for name in back_offs.keys() - missing:
        back_offs[name].note_running(time.monotonic())
    if any(back_offs[name].is_due(time.monotonic()) for name in missing):
        print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} Restarting {', '.join(missing)}…")
        subprocess.run(module_command("repair"))
        for name in missing:
            back_offs[name].note_restart(time.monotonic())


if __name__ == "__main__":
    # On an exception, `subprocess.run` ends a repair that still waits for the lock.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    supervise(Processes(Home.current()))
