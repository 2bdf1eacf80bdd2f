"""Measures the files that a job can write, and deletes its largest when it has filled the disk."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from runtime.host.limits.machine import MB, free_mb

REMOVABLE_BYTES_MIN = 2**16
"""A smaller file is more likely somebody's work than what filled the disk."""
SHARE_OF_LARGEST_MIN = 1 / 16
"""A file that is this much smaller than the job's largest is not deleted either."""
File = tuple[str, os.stat_result]


@dataclass
class Footprint:
    """The disk space that files take. A sparse file counts for what it holds, a hard link once."""

    recent_since: float
    used_mb: float = 0
    recent_mb: float = 0
    """The space taken by the files that changed after `recent_since`."""
    removable: list[tuple[int, str]] = field(default_factory=list)
    _linked: set[tuple[int, int]] = field(default_factory=set)

    def add(self, files: Iterable[File], *, counts: bool = True, is_own: bool = True) -> None:
        """Adds files to the totals.

        With `counts` off, they do not count against the limit, but can still use up the reserve.
        With `is_own` off, they are never deleted.
        """
        for path, found in files:
            if found.st_nlink > 1:
                if (inode := (found.st_dev, found.st_ino)) in self._linked:
                    continue
                self._linked.add(inode)
            size = found.st_blocks * 512
            self.used_mb += counts * size / MB
            if found.st_ctime >= self.recent_since:
                self.recent_mb += size / MB
                if is_own and size >= REMOVABLE_BYTES_MIN and "/.git/" not in path:
                    self.removable.append((size, path))

    def make_room(self, folder: Path, reserve_mb: float) -> list[str]:
        """Deletes the largest recent files, and returns their paths.

        It frees up to twice the reserve, since a disk at the reserve's edge would end the next Run
        too. A job that wrote little loses nothing, because the disk was nearly full without it.
        Call this only once the job's processes have ended, so that none can swap in a link.
        """
        removed: list[str] = []
        files = sorted(self.removable, reverse=True) if self.recent_mb >= reserve_mb / 2 else []
        for size, path in files:
            if free_mb(folder) >= 2 * reserve_mb or size < files[0][0] * SHARE_OF_LARGEST_MIN:
                break
            with suppress(OSError):
                if os.path.realpath(path) == path:
                    os.unlink(path)
                    removed.append(path)
        return removed


def size_mb(folder: Path) -> int:
    (found := Footprint(recent_since=math.inf)).add(files_in(folder))
    return math.ceil(found.used_mb)


def files_in(folder: Path, *, but: Path | None = None) -> Iterator[File]:
    """Yields every file and folder below `folder`. It follows no link, and skips what vanishes."""
    ahead, skipped = [os.path.realpath(folder)], but and os.path.realpath(but)
    while ahead:
        with suppress(OSError), os.scandir(ahead.pop()) as entries:
            for entry in entries:
                try:
                    yield entry.path, entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if entry.is_dir(follow_symlinks=False) and entry.path != skipped:
                    ahead.append(entry.path)
