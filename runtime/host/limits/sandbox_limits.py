"""Ties one sandbox to the watchdog and the kernel's backstops, before its command starts."""

import os
from collections.abc import Awaitable, Iterable
from pathlib import Path

import psutil

from runtime.host.limits import kernel_limits
from runtime.host.limits.watchdog import WATCHED


class SandboxLimits:
    def __init__(self, *, limited: bool) -> None:
        """A job that has passed a limit starts no further process."""
        self._limited, self._pid = limited, 0
        self._watchdog, self._watch = WATCHED.get() if limited else (None, None)
        if self._watch:
            self._watch.require_within_limits()
        self._file_bytes_max = self._watchdog.file_bytes_max if self._watchdog else None

    def before_exec(self) -> None:
        if self._limited:
            kernel_limits.step_back(self._file_bytes_max)

    def attach(self, pid: int, temp: Path, writable: Iterable[Path]) -> None:
        """A writable folder outside Signoff's home is the operator's, and is not measured."""
        self._pid = pid
        if self._watchdog and (watch := self._watch):
            ours = (each for each in writable if each.is_relative_to(self._watchdog.root))
            watch.shared |= {each for each in ours if not each.is_relative_to(watch.folder)}
            watch.temps = watch.temps | {pid: temp}

    async def let_start(
        self, first: Awaitable[psutil.Process | None], gate: int
    ) -> psutil.Process | None:
        """Gives the sandbox's first process, which starts the command once `gate` is closed."""
        try:
            if (init := await first) and self._watch:
                kernel_limits.limit_tasks(init, self._watch.limits.processes)
            return init
        finally:
            os.close(gate)

    async def detach(self) -> None:
        """Call it once the processes have ended, while their /tmp is still there."""
        if self._watchdog and (watch := self._watch):
            try:
                await self._watchdog.settle(watch)
            finally:
                watch.temps = {pid: temp for pid, temp in watch.temps.items() if pid != self._pid}
