"""Finds the processes of each sandbox, and measures what they hold."""

import os
import re
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")
THREADS_PER_PROCESS = 8
"""Threads use up process ids too, so this many count as one process."""
MEMORY_SECONDS = 2
"""After this long without a listing, a process id may have been given to another process."""
SHARES = re.compile(rb"^(Pss|Pss_File|Pss_Shmem|SwapPss): +(\d+) kB", re.MULTILINE)


class Descendants:
    """Knows which child of this process each process descends from. A new one is read once."""

    def __init__(self) -> None:
        self._roots: dict[int, int | None] = {}
        self._listed_at, self._lock = 0.0, threading.Lock()

    def by_root(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        with self._lock:
            alive, known = psutil.pids(), self._roots
            if time.monotonic() - self._listed_at > MEMORY_SECONDS:
                known = {}
            self._roots = {pid: known[pid] for pid in alive if pid in known}
            for pid in alive:
                with suppress(psutil.Error, OSError):  # It, or its parent, has just ended.
                    if root := self._root_of(pid):
                        found[root].append(pid)
            self._listed_at = time.monotonic()
        return found

    def _root_of(self, pid: int) -> int | None:
        lineage = []
        while pid > 1 and pid not in self._roots:
            lineage.append(pid)
            if (parent := psutil.Process(pid).ppid()) == os.getpid():
                self._roots[pid] = pid
            else:
                pid = parent
        if not lineage:
            return self._roots.get(pid)
        # An orphan outside a sandbox has lost its ancestors, but is still in their session.
        root = self._roots.get(pid) or self._roots.get(os.getsid(lineage[0]))
        self._roots |= dict.fromkeys(lineage, root)
        return root


def count(pids: list[int]) -> int:
    threads = sum(_read(pids, psutil.Process.num_threads).values())
    return max(len(pids), threads // THREADS_PER_PROCESS)


def cpu_seconds(pids: list[int]) -> float:
    """The time of the processes, and of their children that have ended."""
    return sum(_read(pids, lambda each: sum(each.cpu_times()[:4])).values())


def memory_bytes(pids: list[int], exact_from: float) -> int:
    """The exact figure is slow to get, so one under `exact_from` may count shared pages twice."""
    in_files = _tmpfs_bytes(pids) + sum(
        found.st_blocks * 512 for path, found in deleted_files(pids) if is_in_memory(path)
    )
    resident = _read(pids, lambda each: int(each.memory_info().rss))
    if (at_most := in_files + sum(resident.values())) < exact_from:
        return at_most
    shares = [_share(pid, size) for pid, size in resident.items()]
    # Mapped shared memory is mostly those same files.
    return sum(own for own, _ in shares) + max(in_files, sum(shared for _, shared in shares))


def deleted_files(pids: list[int]) -> Iterable[tuple[str, os.stat_result]]:
    """The files that have no name any more, and are still held open."""
    files = {}
    for pid in pids:
        with suppress(OSError):
            for name in os.listdir(folder := f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if (path := os.readlink(f"{folder}/{name}")).endswith(" (deleted)"):
                        found = os.stat(f"{folder}/{name}")
                        if stat.S_ISREG(found.st_mode) and not path.startswith("/dev/"):
                            files[found.st_dev, found.st_ino] = path, found
    return files.values()


def is_in_memory(deleted_path: str) -> bool:
    return deleted_path.startswith("/memfd:")


def signal_all(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _read(pids: list[int], figure: Callable[[psutil.Process], T]) -> dict[int, T]:
    found = {}
    for pid in pids:
        with suppress(psutil.Error):
            found[pid] = figure(psutil.Process(pid))
    return found


def _share(pid: int, resident: int) -> tuple[int, int]:
    """A process's part of its own and of shared memory. Pages of files can be dropped."""
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_bytes()
    except OSError:
        return resident * psutil.pid_exists(pid), 0
    sizes = defaultdict(int, {name: int(kb) * 1024 for name, kb in SHARES.findall(text)})
    shared = sizes[b"Pss_Shmem"]
    return sizes[b"Pss"] + sizes[b"SwapPss"] - sizes[b"Pss_File"] - shared, shared


def _tmpfs_bytes(pids: list[int]) -> int:
    """What lies in each tmpfs that only these processes see, such as their /dev/shm."""
    namespaces, used = {}, {}
    for pid in pids:
        with suppress(OSError):
            namespaces[os.readlink(f"/proc/{pid}/ns/mnt")] = pid
    outside = _tmpfs_mounts(os.getpid())
    for pid in namespaces.values():
        for device, path in _tmpfs_mounts(pid).items():
            with suppress(OSError):
                place = f"/proc/{pid}/root{path}"
                if device not in outside and os.stat(place).st_dev == device:
                    found = os.statvfs(place)
                    used[device] = (found.f_blocks - found.f_bfree) * found.f_frsize
    return sum(used.values())


def _tmpfs_mounts(pid: int) -> dict[int, str]:
    try:
        lines = os.fsdecode(Path(f"/proc/{pid}/mountinfo").read_bytes()).split("\n")
    except OSError:
        return {}
    rows = (line.split(" ") for line in lines if " - tmpfs " in line)
    return {os.makedev(*map(int, row[2].split(":"))): _unescaped(row[4]) for row in rows}


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), path)
