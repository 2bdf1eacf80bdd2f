"""Puts one sandbox under the watchdog and the kernel's limits, before its command starts."""

import os
from collections.abc import Awaitable, Iterable
from pathlib import Path

import psutil

from runtime.host.limits import kernel_limits
from runtime.host.limits.watchdog import WATCHED


class SandboxLimits:
    def __init__(self, *, limited: bool) -> None:
        """Raises a refusal if the current job has already passed a limit."""
        self._limited, self._pid = limited, 0
        self._watchdog, self._watch = WATCHED.get() if limited else (None, None)
        if self._watch:
            self._watch.require_within_limits()
        self._file_bytes_max = self._watchdog.file_bytes_max if self._watchdog else None

    def before_exec(self) -> None:
        if self._limited:
            kernel_limits.restrict_process(self._file_bytes_max)

    def attach(self, pid: int, temp: Path, writable: Iterable[Path]) -> None:
        """Tells the watchdog of the sandbox's process, and of the folders that it writes.

        A writable folder outside Signoff's home is the operator's, and is not measured.
        """
        self._pid = pid
        if self._watchdog and (watch := self._watch):
            ours = (each for each in writable if each.is_relative_to(self._watchdog.root))
            watch.shared |= {each for each in ours if not each.is_relative_to(watch.folder)}
            watch.temps = watch.temps | {pid: temp}

    async def release_start(
        self, first: Awaitable[psutil.Process | None], block: int
    ) -> psutil.Process | None:
        """Limits the sandbox's first process, and closes `block`, which lets the command start."""
        try:
            if (init := await first) and self._watch:
                kernel_limits.limit_tasks(init, self._watch.limits.processes)
            return init
        finally:
            os.close(block)

    async def detach(self) -> None:
        """Takes a last measurement.

        Call it once the processes have ended, but before /tmp is gone.
        """
        if self._watchdog and (watch := self._watch):
            try:
                await self._watchdog.settle(watch)
            finally:
                watch.temps = {pid: temp for pid, temp in watch.temps.items() if pid != self._pid}
