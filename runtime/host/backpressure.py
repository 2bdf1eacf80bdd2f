"""Whether the host has room to take in more. Without it, the host pauses; it never drops."""

import asyncio
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import structlog

RESERVE_BYTES = 8 * 2**20
PAUSE_AT, RESUME_AT = 0.8, 0.4
log = structlog.get_logger()


class Backpressure:
    def __init__(self, reserve: Path, budget: int) -> None:
        """`reserve` is a file to give up when the disk fills, so answers still get written."""
        self._reserve, self._budget = reserve, budget
        self._has_reserve = reserve.exists() and reserve.stat().st_size == RESERVE_BYTES
        self._since: float | None = None
        self.relieved = asyncio.Event()
        self.measure(0, retake_reserve=True)

    @property
    def seconds(self) -> float | None:
        return None if self._since is None else time.monotonic() - self._since

    @property
    def disk_is_full(self) -> bool:
        """Nearly full counts, since git and agents fail there long before the journal does."""
        return not self._has_reserve or self._free_bytes() < RESERVE_BYTES / 2

    def measure(self, backlog: int, *, retake_reserve: bool = False) -> bool:
        if retake_reserve and not self._has_reserve and self._free_bytes() > 2 * RESERVE_BYTES:
            with suppress(OSError):
                self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros may take no space.
                self._has_reserve = True
        limit = self._budget * (PAUSE_AT if self._since is None else RESUME_AT)
        if backlog > limit or self.disk_is_full:
            if self._since is None:
                self._since = time.monotonic()
                log.warning("host paused", backlog=backlog, disk_is_full=self.disk_is_full)
            self.relieved.clear()
        else:
            self._since = None
            self.relieved.set()
        return self._since is not None

    def make_room(self) -> None:
        """The disk is full. With the reserve already spent, all that is left is to wait."""
        if not self._reserve.exists():
            time.sleep(0.5)
        self._reserve.unlink(missing_ok=True)
        self._has_reserve = False

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._reserve.parent).free
