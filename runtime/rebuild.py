"""Builds the read models anew beside the old ones, and swaps them in at the very same position."""

import asyncio
from dataclasses import dataclass

import structlog

from projections.projector import Projector
from queries.events import events_after
from queries.reader import Reader

log = structlog.get_logger()


@dataclass
class Rebuilder:
    """If the server dies meanwhile, the old ones stand, and the next rebuild drops the half."""

    live: Projector
    reader: Reader
    position: int = 0
    failure: str | None = None
    _task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return bool(self._task and not self._task.done())

    def begin(self) -> None:
        if not self.running:
            self.position, self.failure = 0, None
            self._task = asyncio.create_task(self._rebuild())

    async def _rebuild(self) -> None:
        new = Projector(self.reader.pool, "rebuilt")
        try:
            await new.create()
            await self._catch_up(new)
            async with self.live.turn:
                await self._catch_up(new)
                await self.live.adopt(new)
            await new.drop()
        except Exception as error:
            log.warning("rebuild failed", exc_info=error)
            self.failure = f"It failed with {type(error).__name__}. The server's log has the cause."

    async def _catch_up(self, new: Projector) -> None:
        while new.progress.value < (goal := self.live.progress.value):
            batch = await events_after(self.reader, new.progress.value)
            await new.apply([each for each in batch if each.position <= goal])
            self.position = new.progress.value
