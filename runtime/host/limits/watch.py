"""One job under the watchdog: its sandboxes, the folders that they write, and what they use."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from domain.limits import Excess, Resource, RunLimits
from domain.refusals import Refusal
from runtime.host.limits import processes
from runtime.host.limits.files import Footprint, files_in

ROUTINE_PER_SECOND, ROUTINE_CPU_SHARE = 10, 0.01
"""Bounds on measuring all jobs together while the machine's totals give no cause."""
RECENT_SECONDS, CLOCK_SECONDS = 10, 0.02
"""A file's times come from a coarse clock, which may be behind by `CLOCK_SECONDS`."""


@dataclass(frozen=True)
class Reading:
    """One measurement of a job's use of one resource."""

    used: float
    growth: float
    """The total by which the whole machine's use had grown when this was measured."""
    cost: float = 0
    """The CPU time that measuring it took, in seconds."""
    at: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Watch:
    """What the watchdog knows of one job.

    The event loop replaces `temps` and `shared` whole, since other threads read them.
    """

    folder: Path
    limits: RunLimits
    readings: dict[Resource, Reading]
    notify: Callable[[Excess], None]
    began: float = field(default_factory=lambda: time.time() - CLOCK_SECONDS)
    temps: dict[int, Path] = field(default_factory=dict)
    """The /tmp folder of each live sandbox, by the id of the sandbox's first process."""
    shared: frozenset[Path] = frozenset()
    """Folders that other jobs write too, such as a cache. Only what changes in them counts."""
    statuses: dict[int, processes.Status] = field(default_factory=dict)
    """The job's processes, as they were when their memory was last measured."""
    cpu_seconds: float = 0
    """The CPU time that the job had used when its files were last measured."""
    excess: Excess | None = None
    make_room: Callable[[], list[str]] = list
    """Deletes what the job last wrote if it left the disk nearly full, and returns those paths."""

    def may_be_over(self, resource: Resource, growth: float) -> bool:
        """Says whether the job could have passed a limit since its last reading.

        A job has grown by no more than the machine, unless as much was freed at that moment.
        """
        last = self.readings[resource]
        return last.used + growth - last.growth > self.limits.of(resource)

    def is_due(self, growth: Mapping[Resource, float], jobs: int, *resources: Resource) -> bool:
        """Says whether to measure these resources now.

        They are due if one may be over its limit, or if the reading of the first has grown old.
        """
        last = self.readings[resources[0]]
        interval = jobs * max(1 / ROUTINE_PER_SECOND, last.cost / ROUTINE_CPU_SHARE)
        is_old = time.monotonic() - last.at > max(interval, 1)
        return is_old or any(self.may_be_over(name, growth[name]) for name in resources)

    def require_within_limits(self) -> None:
        if self.excess:
            raise Refusal(self.excess.problem.code, self.excess.problem.message)

    def pids(self, by_root: dict[int, list[int]]) -> list[int]:
        return [pid for root in self.temps for pid in by_root.get(root, ())]

    def footprint(self, pids: list[int]) -> Footprint:
        """Measures the job's files.

        Signoff's own copies for snapshots do not count against the limit.
        """
        found = Footprint(max(self.began, time.time() - RECENT_SECONDS))
        snapshots = self.folder / "git"
        found.add(files_in(self.folder, but=snapshots))
        found.add(files_in(snapshots), counts=False, is_own=False)
        for temp in self.temps.values():
            found.add(files_in(temp))
        for folder in self.shared:
            changed = (each for each in files_in(folder) if each[1].st_ctime >= self.began)
            found.add(changed, is_own=False)
        for file in processes.deleted_files(pids):
            if not processes.is_in_memory(file[0]):
                found.add([file], counts=Path(file[0]).parent != self.folder, is_own=False)
        return found
