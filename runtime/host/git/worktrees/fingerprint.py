"""Tells that nothing in a folder has changed, without starting a sandbox or reading a file.

Every write, rename and change of mode moves an inode's change time, and no program can set that.
"""

import os
import time
from hashlib import sha256
from pathlib import Path
from stat import S_ISDIR

ENTRIES_MAX, DEPTH_MAX = 30_000, 60
"""Beyond these limits, a fingerprint costs about as much as the snapshot that it might save."""
TICK_SECONDS, COARSE_TICK_SECONDS = 0.02, 2.0
"""Two changes within one tick of the file system's clock may have the same time."""


def fingerprint(folder: Path) -> bytes | None:
    """Returns a hash that changes whenever anything in the folder does.

    Returns None if the folder is too large, or changed so recently that a further change might not
    show.
    """
    began, times, entries = time.time_ns(), list[int](), list[object]()
    try:
        _walk(str(folder), None, 0, times, entries)
    except (OSError, OverflowError):
        return None
    newest = max(times, default=0)
    tick = COARSE_TICK_SECONDS if newest % 10**7 == 0 else TICK_SECONDS
    return sha256(repr((times, entries)).encode()).digest() if newest < began - tick * 1e9 else None


def _walk(
    name: str, parent: int | None, depth: int, times: list[int], entries: list[object]
) -> None:
    """Collects a folder's entries.

    It follows no link, even one that replaces a folder meanwhile.
    """
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        times.append(os.fstat(folder).st_ctime_ns)
        with os.scandir(folder) as listed:
            for entry in listed:
                if len(times) > ENTRIES_MAX or depth > DEPTH_MAX:
                    raise OverflowError
                found = entry.stat(follow_symlinks=False)
                times.append(found.st_ctime_ns)
                entries += entry.name, found.st_ino, found.st_size
                if S_ISDIR(found.st_mode):
                    _walk(entry.name, folder, depth + 1, times, entries)
    finally:
        os.close(folder)
