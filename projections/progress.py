"""A number that tasks can wait on without polling, such as a position in the ledger."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress


class Progress:
    def __init__(self, value: int = 0) -> None:
        self.value = value
        self.steps = 0
        """How often this process called `step`. Moves that other servers report do not count."""
        self.waiting: set[asyncio.Event] = set()

    def move_to(self, value: int) -> None:
        if value != self.value:
            self.value = value
            for each in self.waiting:
                each.set()

    def rise_to(self, value: int) -> None:
        self.move_to(max(value, self.value))

    def step(self) -> None:
        self.steps += 1
        self.move_to(self.value + 1)

    async def reach(self, value: int, seconds: float | None = None) -> bool:
        """Waits until the number is at least `value`. Returns False if the time runs out."""
        if self.value < value:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while self.value < value:
                        await any_move({self: self.value})
        return self.value >= value


async def any_move(seen: Mapping[Progress, int], seconds: float | None = None) -> None:
    """Waits until some progress differs from its value in `seen`, or until the time runs out."""
    if any(each.value != value for each, value in seen.items()):
        return
    moved = asyncio.Event()
    timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, moved.set)
    try:
        for each in seen:
            each.waiting.add(moved)
        await moved.wait()
    finally:
        for each in seen:
            each.waiting.discard(moved)
        if timer:
            timer.cancel()
