"""How far something has got, for others to wait on without polling."""

import asyncio
from contextlib import suppress


class Progress:
    def __init__(self, value: int = 0) -> None:
        self.value = value
        self._moved = asyncio.Event()

    def move_to(self, value: int) -> None:
        if value != self.value:
            self.value = value
            self._moved.set()
            self._moved = asyncio.Event()

    def step(self) -> None:
        self.move_to(self.value + 1)

    async def reach(self, value: int, seconds: float | None = None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.value < value:
                    await self._moved.wait()
        return self.value >= value
