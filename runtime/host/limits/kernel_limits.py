"""The limits that the kernel enforces, for a job that grows faster than the watchdog measures.

Memory has no such limit, because a limit on address space breaks Node, Go and the JVM, which
reserve far more than they use. Instead, the kernel kills a sandbox first when the machine runs out.
"""

import os
import re
import resource
from contextlib import suppress

import psutil

from runtime.host.limits.processes import THREADS_PER_PROCESS

NICENESS, OOM_SCORE = 5, 900
VARIABLES = {"DOTNET_EnableWriteXorExecute": "0"}
"""Without this, .NET makes a sparse file of 2 TB, and dies of any limit on the size of files."""
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
COUNTS_BY_NAMESPACE = psutil.LINUX and KERNEL >= (5, 14)
"""An older kernel would count all of the user's processes against a sandbox's limit."""


def restrict_process(file_bytes_max: int | None) -> None:
    """Lowers this process's priority, and limits the size of its files.

    This runs between fork and exec, so it takes no lock, and every descendant inherits its effects.
    """
    os.nice(NICENESS)
    with suppress(OSError):
        score = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
        os.write(score, b"%d" % OOM_SCORE)
        os.close(score)
    if file_bytes_max:
        with suppress(ValueError):  # The host's own limit is lower.
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes_max, file_bytes_max))


def limit_tasks(init: psutil.Process, processes: int) -> None:
    """Limits a sandbox's threads, to a little more than makes the watchdog end it.

    The limit is set from inside the user namespace, since one that is set before it is made counts
    all of the user's processes. The kernel exempts root, whose sandboxes have only the watchdog.
    """
    tasks = processes * (THREADS_PER_PROCESS + 2)
    if COUNTS_BY_NAMESPACE:
        with suppress(psutil.Error, ValueError):
            init.rlimit(psutil.RLIMIT_NPROC, (tasks, tasks))
