"""Reads what this machine has, and how much of it is in use. Control groups are never written."""

import re
import resource
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from domain.limits import LIMIT_MAX, Resource, RunLimits

MB = 2**20
RESERVE_MB_MIN, RESERVE_MB_MAX = 32, 2048
PROCESSES_MIN, PROCESSES_MAX = 256, 4096
HELD_KB = re.compile(rb"\n(?:AnonPages|Shmem): +(\d+)")
GROUPS = Path("/sys/fs/cgroup")


def default_limits(folder: Path) -> RunLimits:
    """Returns limits that follow the machine's size, and do not change as its disk fills."""
    memory = min([psutil.virtual_memory().total, *_group_limits("memory.max", "memory.limit_*")])
    kernel = _numbers(Path("/proc/sys/kernel"), "pid_max", "threads-max")
    of_user = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    tasks = min([*kernel, *_group_limits("pids.max"), of_user if of_user > 0 else 2**22])
    disk_mb = shutil.disk_usage(folder).total // MB
    return RunLimits(
        memory_mb=memory // MB // 2,
        processes=min(max(tasks // 32, PROCESSES_MIN), PROCESSES_MAX),
        disk_mb=min(disk_mb // 4, LIMIT_MAX),
        reserve_mb=min(max(disk_mb // 10, RESERVE_MB_MIN), RESERVE_MB_MAX, disk_mb // 2),
    )


def ceiling(name: Resource, folder: Path) -> int:
    """Returns the most that a request may raise a limit to.

    For memory that is four fifths of the machine's, since the usual limit is half. The disk's limit
    has no such ceiling, because the reserve of free space protects the machine.
    """
    usual = default_limits(folder)
    most = {"memory_mb": usual.memory_mb * 8 // 5, "processes": usual.processes * 8}
    return most.get(name, LIMIT_MAX)


def free_mb(folder: Path) -> float:
    return shutil.disk_usage(folder).free / MB


def totals(folder: Path) -> dict[Resource, float]:
    """Returns figures that rise with the whole machine's use. Only their changes mean anything."""
    return {"memory_mb": _held_mb(), "processes": _tasks(), "disk_mb": -free_mb(folder)}


def _held_mb() -> float:
    """Returns the memory that processes hold.

    Linux's figure for available memory will not do: it can stand still while hundreds of MB are
    taken.
    """
    if not psutil.LINUX:
        return -psutil.virtual_memory().available / MB
    return sum(map(int, HELD_KB.findall(Path("/proc/meminfo").read_bytes()))) / 1024


def _tasks() -> int:
    if not psutil.LINUX:
        return len(psutil.pids())
    return int(Path("/proc/loadavg").read_bytes().split()[3].partition(b"/")[2])


def _group_limits(*patterns: str) -> Iterator[int]:
    """Yields this process's cgroup limits, since a container may have less than the machine."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                yield from _numbers(GROUPS / controller / each, *patterns)


def _numbers(folder: Path, *patterns: str) -> Iterator[int]:
    for file in (file for pattern in patterns for file in folder.glob(pattern)):
        with suppress(OSError, ValueError):  # A group with no limit says "max".
            yield int(file.read_text())
