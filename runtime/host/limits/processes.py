"""Finds the processes of each sandbox, and measures what they hold."""

import os
import re
import stat
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

THREADS_PER_PROCESS = 8
"""Threads use up process ids too, so this many count as one process."""
LISTING_VALID_SECONDS = 2
"""After this long without a listing, a process id may have been given to another process."""
PROPORTIONAL_SIZES = re.compile(rb"^(Pss|Pss_File|Pss_Shmem|SwapPss): +(\d+) kB", re.MULTILINE)
TICKS_PER_SECOND, PAGE_BYTES = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")


class Status(NamedTuple):
    """A process's counters. If they have not changed, the process has done next to nothing."""

    parent: int
    threads: int
    resident_bytes: int
    cpu_seconds: float
    """The process's CPU time, with that of its children that have ended."""

    @classmethod
    def of(cls, pid: int) -> "Status":
        """Reads a process's status.

        On Linux one file has all of it, where psutil would read four.
        """
        if not psutil.LINUX:
            it = psutil.Process(pid)
            return cls(it.ppid(), it.num_threads(), it.memory_info().rss, sum(it.cpu_times()[:4]))
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read(4096).rpartition(b")")[2].split()  # fields[0] is proc(5)'s third.
        seconds = sum(map(int, fields[11:15])) / TICKS_PER_SECOND
        return cls(int(fields[1]), int(fields[17]), int(fields[21]) * PAGE_BYTES, seconds)


class Descendants:
    """Tracks which child of the host each process descends from. Each process is read only once."""

    def __init__(self) -> None:
        self._roots: dict[int, int | None] = {}
        self._listed_at, self._lock = 0.0, threading.Lock()

    def by_root(self) -> dict[int, list[int]]:
        """Returns the live process ids, grouped by the child of the host that they descend from."""
        found = defaultdict(list)
        with self._lock:
            alive, known = psutil.pids(), self._roots
            if time.monotonic() - self._listed_at > LISTING_VALID_SECONDS:
                known = {}
            self._roots = {pid: known[pid] for pid in alive if pid in known}
            for pid in alive:
                with suppress(psutil.Error, OSError):  # The process or its parent has ended.
                    if root := self._root_of(pid):
                        found[root].append(pid)
            self._listed_at = time.monotonic()
        return found

    def _root_of(self, pid: int) -> int | None:
        lineage = []
        while pid > 1 and pid not in self._roots:
            lineage.append(pid)
            if (parent := Status.of(pid).parent) == os.getpid():
                self._roots[pid] = pid
            else:
                pid = parent
        if not lineage:
            return self._roots.get(pid)
        # An orphan outside a sandbox has lost its ancestors, but is still in their session.
        root = self._roots.get(pid) or self._roots.get(os.getsid(lineage[0]))
        self._roots |= dict.fromkeys(lineage, root)
        return root


def statuses(pids: list[int]) -> dict[int, Status]:
    found = {}
    for pid in pids:
        with suppress(psutil.Error, OSError):
            found[pid] = Status.of(pid)
    return found


def count(found: Mapping[int, Status]) -> int:
    return max(len(found), sum(each.threads for each in found.values()) // THREADS_PER_PROCESS)


def cpu_seconds(pids: list[int]) -> float:
    return sum(each.cpu_seconds for each in statuses(pids).values())


def memory_bytes(found: Mapping[int, Status], be_exact_above: float) -> int:
    """Returns the memory that these processes hold.

    The exact figure is slow to get. A result under `be_exact_above` may count shared pages twice.
    """
    pids = list(found)
    memfds = (file for path, file in deleted_files(pids) if is_in_memory(path))
    in_files = _tmpfs_bytes(pids) + sum(file.st_blocks * 512 for file in memfds)
    if (at_most := in_files + sum(each.resident_bytes for each in found.values())) < be_exact_above:
        return at_most
    shares = [_share(pid, each.resident_bytes) for pid, each in found.items()]
    # Mapped shared memory is mostly those same files.
    return sum(own for own, _ in shares) + max(in_files, sum(shared for _, shared in shares))


def deleted_files(pids: list[int]) -> Iterable[tuple[str, os.stat_result]]:
    """Returns the deleted files that these processes still hold open."""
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


def _share(pid: int, resident: int) -> tuple[int, int]:
    """Returns a process's share of private memory, and of shared memory.

    Pages of files are left out, because the kernel can drop them.
    """
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_bytes()
    except ProcessLookupError:  # The process is ending, and has given its memory back.
        return 0, 0
    except OSError:
        return resident * psutil.pid_exists(pid), 0
    sizes = Counter({name: int(kb) * 1024 for name, kb in PROPORTIONAL_SIZES.findall(text)})
    shared = sizes[b"Pss_Shmem"]
    return sizes[b"Pss"] + sizes[b"SwapPss"] - sizes[b"Pss_File"] - shared, shared


def _tmpfs_bytes(pids: list[int]) -> int:
    """Returns the space used in each tmpfs that only these processes see, such as /dev/shm."""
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
