"""Does the work that no job drives: timers, schedules, studies, remote polling and clean-up.

The read models only say which Runs to look at. Each command then decides from the ledger.
"""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import methodcaller

import structlog

from commands.ledger.writer import Ledger
from commands.run.jobs import remote, retention
from commands.study import assessments
from commands.task import schedules
from domain.refusals import Refusal, Unavailable
from queries import due, study
from queries.reader import Reader
from schemas.host.queries import Host

TICK_SECONDS, BACK_OFF, LOOKS_AT_ONCE = 0.25, 4, 3
IDLE_SECONDS = 10
"""The longest sleep while nothing is due and no event comes, since the clock may have been set."""
log = structlog.get_logger()


@dataclass(frozen=True)
class Watch:
    ledger: Ledger
    reader: Reader
    host: Host
    poll: timedelta
    retention: timedelta
    _next_look: dict[str, float] = field(default_factory=dict)

    async def timers(self) -> None:
        seen: dict[str, int] = {}
        while True:
            position = self.reader.projected.value
            for id in await due.waking(self.reader, datetime.now(UTC)):
                await _isolated(id, self.ledger.execute(methodcaller("touch", id)))
            for id in await due.scheduled(self.reader, datetime.now(UTC)):
                await _isolated(id, self.ledger.execute(partial(schedules.launch_if_due, id=id)))
            seen = await self._studies(seen)
            await asyncio.sleep(TICK_SECONDS)
            await self._sleep_until_due(position)

    async def _sleep_until_due(self, position: int) -> None:
        """Sleeps until a timer is due, or the read models have moved past `position`."""
        if self.reader.projected.value == position:
            at = await due.next_waking(self.reader)
            seconds = (at - datetime.now(UTC)).total_seconds() if at else IDLE_SECONDS
            await self.reader.projected.reach(position + 1, min(seconds, IDLE_SECONDS))

    async def _studies(self, seen: dict[str, int]) -> dict[str, int]:
        """Freezes the studies that are ready, among those with a candidate that has changed."""
        gathering = await study.gathering(self.reader)
        for id, _ in gathering.items() - seen.items():
            freeze = partial(assessments.freeze_if_ready, id=id)
            if isinstance(await _isolated(id, self.ledger.execute(freeze)), Unavailable):
                del gathering[id]
        return gathering

    async def remotes(self) -> None:
        """Polls published branches. A remote that refuses, as for a rate limit, is asked less."""
        semaphore = asyncio.Semaphore(LOOKS_AT_ONCE)
        while True:
            seen, watched = self.reader.projected.value, await due.watching(self.reader)
            for id in self._next_look.keys() - set(watched):
                del self._next_look[id]
            async with asyncio.TaskGroup() as group:
                for id in watched if self.host.present else ():
                    if self._next_look.get(id, 0) <= time.monotonic():
                        group.create_task(self._look(id, semaphore))
            await asyncio.sleep(min(1, self.poll.total_seconds()))
            if not watched:
                await self.reader.projected.reach(seen + 1, IDLE_SECONDS)

    async def _look(self, id: str, semaphore: asyncio.Semaphore) -> None:
        async with semaphore:
            refusal = await _isolated(id, remote.look(self.ledger, self.host, id))
        seconds = self.poll.total_seconds() * (BACK_OFF if refusal else 1)
        self._next_look[id] = time.monotonic() + seconds

    async def worktrees(self) -> None:
        while True:
            for id in await due.idle_since(self.reader, datetime.now(UTC) - self.retention):
                await _isolated(id, retention.clear(self.ledger, self.host, id))
            await asyncio.sleep(min(60, max(TICK_SECONDS, self.retention.total_seconds())))


async def _isolated(run: str, work: Awaitable[object]) -> object:
    """Awaits one item's work. A refusal is logged and returned, so it holds up no other item."""
    try:
        return await work
    except Refusal as refusal:
        log.warning("put off", run=run, code=refusal.code)
        return refusal
