"""How much of its host's memory, processes and disk one Run may use."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from domain.values import Problem, Value, shorten

Resource = Literal["memory_mb", "processes", "disk_mb"]
LIMIT_MAX = 9_000_000


class Terms(NamedTuple):
    """How messages and settings name one resource."""

    name: str
    unit: str
    setting: str
    code: str

    def amount(self, number: int) -> str:
        return f"{number:,} {self.unit}"


TERMS: dict[Resource, Terms] = {
    "memory_mb": Terms("memory", "MB", "SIGNOFF_RUN_MEMORY_MB", "memory_limit"),
    "processes": Terms("process", "processes", "SIGNOFF_RUN_PROCESSES", "process_limit"),
    "disk_mb": Terms("disk", "MB", "SIGNOFF_RUN_DISK_MB", "disk_limit"),
}


class RunLimits(Value):
    """The limits that one host sets for each Run."""

    memory_mb: int
    processes: int
    disk_mb: int
    reserve_mb: int
    """The free disk space that no Run may use up."""

    def of(self, resource: Resource) -> int:
        return int(getattr(self, resource))

    def raised_to(self, raised: Mapping[Resource, int]) -> "RunLimits":
        """Returns these limits with some raised. A limit that is already higher stays as it is."""
        return self.but(**{name: max(limit, self.of(name)) for name, limit in raised.items()})


class Excess(Value):
    """What a Run was using when its job was ended for exceeding a limit."""

    resource: Resource
    used: int
    limit: int
    ceiling: int = LIMIT_MAX
    """The highest limit that would still leave the host room for other work."""
    reserve_mb: int | None = None
    """The size of the disk's reserve, if the Run wrote into it. The Run may then have been within
    its own limit.
    """
    removed: tuple[str, ...] = ()
    """Some of the files that the host deleted because the Run had left the disk nearly full."""
    removed_count: int = 0
    worktree: str = ""
    """The worktree's path on the host, if the Run was ended for its use of the disk."""
    worktree_mb: int = 0

    @property
    def is_over_limit(self) -> bool:
        return self.used > self.limit

    @property
    def problem(self) -> Problem:
        name, _, setting, code = terms = TERMS[self.resource]
        used, limit = terms.amount(self.used), terms.amount(self.limit)
        message = f"The work was ended at {used}, over its {name} limit of {limit} ({setting})."
        if not self.is_over_limit:
            message = (
                f"The work was ended at {used} of disk, within its disk limit of {limit} "
                f"({setting}), because it wrote into the last {self.reserve_mb:,} MB of the host's "
                "disk. Signoff keeps those for its own records."
            )
        if self.removed:
            names = shorten(", ".join(self.removed), 1000)
            more = self.removed_count - len(self.removed)
            message += f" To make room, Signoff deleted what it had just written: {names}"
            message += f" and {more:,} more." if more else "."
        if self.worktree:
            message += f" The Run's worktree, {self.worktree}, now holds {self.worktree_mb:,} MB."
        return Problem(code=code, message=message)
