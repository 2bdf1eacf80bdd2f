"""Decides when each pending order or answer is sent to its host, and sent again."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from schemas.host.orders import Receipt

Item = TypeVar("Item", bound=Hashable)
FIRST_WAIT, LONGEST_WAIT = 0.25, 60.0
WAIT_ONCE_TAKEN = 30.0
"""The host has the order, and will report on it. Sending it again is only a precaution."""


@dataclass
class _BackOff:
    due: float = 0
    failures: int = 0
    under_way: bool = False
    hurried: bool = False


class RetrySchedule(Generic[Item]):
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._items: dict[Item, _BackOff] = {}

    def held_back(self) -> set[Item]:
        """The items that must not be sent now, because they are under way or backing off."""
        now = self._clock()
        return {item for item, each in self._items.items() if each.under_way or each.due > now}

    def set_out(self, pending: Iterable[Item], sent: Iterable[Item]) -> None:
        """Notes the items that are being sent, and forgets those that are no longer pending."""
        self._items = {item: self._items.get(item) or _BackOff() for item in pending}
        for item in sent:
            self._items[item].under_way, self._items[item].hurried = True, False

    def came_back(self, item: Item, reply: Receipt | str) -> None:
        """`reply` is the host's receipt, or why there is none."""
        if not (back_off := self._items.get(item)):
            return
        back_off.under_way = False
        wait = WAIT_ONCE_TAKEN
        if reply != Receipt(status="taken"):
            wait = min(FIRST_WAIT * 2 ** min(back_off.failures, 10), LONGEST_WAIT)
            back_off.failures += 1
        back_off.due = 0 if back_off.hurried else self._clock() + wait

    def hurry(self) -> None:
        """Makes everything due now, because a host has returned or has room again."""
        for back_off in self._items.values():
            back_off.due, back_off.failures, back_off.hurried = 0, 0, True
