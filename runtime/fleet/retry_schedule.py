"""The delivery service: decides when each errand to the host is tried, and tried again.

It remembers only back-off. What is owed comes from the ledger, so losing a courier loses nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from commands.run.jobs.pending_orders import PendingOrder
from schemas.host.orders import Receipt

FIRST_WAIT, LONGEST_WAIT = 0.25, 60.0
WAIT_ONCE_TAKEN = 30.0
"""The host has it, and its report will end the errand. Sending it again is only a precaution."""


@dataclass
class _Schedule:
    due: float = 0
    failures: int = 0
    under_way: bool = False
    hurried: bool = False


class RetrySchedule:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._schedules: dict[PendingOrder, _Schedule] = {}

    def held_back(self) -> set[PendingOrder]:
        now = self._clock()
        return {e for e, each in self._schedules.items() if each.under_way or each.due > now}

    def set_out(self, owed: list[PendingOrder], due: Iterable[PendingOrder]) -> None:
        self._schedules = {errand: self._schedules.get(errand) or _Schedule() for errand in owed}
        for errand in due:
            self._schedules[errand].under_way = True
            self._schedules[errand].hurried = False

    def came_back(self, errand: PendingOrder, reply: Receipt | str) -> None:
        if not (schedule := self._schedules.get(errand)):
            return
        schedule.under_way = False
        wait = WAIT_ONCE_TAKEN
        if reply != Receipt(status="taken"):
            wait = min(FIRST_WAIT * 2 ** min(schedule.failures, 10), LONGEST_WAIT)
            schedule.failures += 1
        schedule.due = 0 if schedule.hurried else self._clock() + wait

    def hurry(self) -> None:
        """The host has returned, or has room again."""
        for schedule in self._schedules.values():
            schedule.due, schedule.failures, schedule.hurried = 0, 0, True
