"""Decides whether the host has room for more work. Without room it pauses, and drops nothing."""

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
    """The host pauses while its unsent reports near their budget, or while its disk is full."""

    def __init__(self, reserve: Path, budget: int) -> None:
        """`reserve` is a file to delete when the disk fills, so that answers still get written."""
        self._reserve, self._budget = reserve, budget
        self._has_reserve = reserve.exists() and reserve.stat().st_size == RESERVE_BYTES
        self._since: float | None = None
        self.relieved = asyncio.Event()
        self.measure(0, retake_reserve=True)

    @property
    def seconds(self) -> float | None:
        """How long the host has been paused, or None if it is not."""
        return None if self._since is None else time.monotonic() - self._since

    @property
    def disk_is_full(self) -> bool:
        """A nearly full disk counts, since git and agents fail long before the journal does."""
        return not self._has_reserve or self._free_bytes() < RESERVE_BYTES / 2

    def measure(self, backlog: int, *, retake_reserve: bool = False) -> bool:
        """Pauses or resumes the host for this backlog of reports, and says whether it is paused."""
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
        """Frees the reserve on a full disk. If the reserve is already gone, it can only wait."""
        if not self._reserve.exists():
            time.sleep(0.5)
        self._reserve.unlink(missing_ok=True)
        self._has_reserve = False

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._reserve.parent).free
