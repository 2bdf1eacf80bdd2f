"""The server's background work. Each loop starts from what is stored, so any may be restarted."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

import nats.errors
import psycopg
import structlog

from commands.ledger.writer import Ledger
from commands.run.deadlines import sweep
from domain.refusals import Unavailable
from projections.projector import Projector
from queries.reader import Reader
from runtime.bus import Bus, Unreachable
from runtime.cluster import BEAT_SECONDS, Cluster
from runtime.consumer import Consumer
from runtime.fleet.link import HostLink
from runtime.relay import relay

TICK_SECONDS, REST_SECONDS, RESTART_SECONDS = 0.5, 5, 0.2
OUTAGES = (TimeoutError, Unavailable, Unreachable, nats.errors.Error, psycopg.OperationalError)
"""Errors that mean another process is slow or down. They are logged without a traceback."""
log = structlog.get_logger()
Loop = Callable[[], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Engine:
    bus: Bus
    ledger: Ledger
    reader: Reader
    projector: Projector
    consumer: Consumer
    cluster: Cluster
    new_link: Callable[[], HostLink]

    async def run(self, *roles: Loop) -> None:
        """Runs until it is cancelled. `roles` are further loops that only the leader runs."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self.cluster.lead(partial(self._lead, *roles)))
            await self._keep_all(self.cluster.broadcast, self._keep_up)

    async def _lead(self, *roles: Loop) -> None:
        await self.projector.start()
        self.cluster.led.set()
        link = self.new_link()
        own = (self._relay, self.consumer.subscribe, self._project, self._keep_time)
        await self._keep_all(link.listen, link.dispatch, link.watch, *own, *roles)

    async def _relay(self) -> None:
        await relay(self.bus, self.ledger, self.reader)

    async def _project(self) -> None:
        await self.projector.start()
        while True:
            batch = await self.consumer.next_batch(self.projector.progress.value)
            await self.projector.apply(batch)

    async def _keep_time(self) -> None:
        """Enforces deadlines, twice a second while Runs are active and seldom otherwise."""
        while True:
            seen = self.ledger.committed.value
            is_busy = await self.ledger.execute(sweep)
            await asyncio.sleep(TICK_SECONDS)
            await self.ledger.committed.reach(seen + 1, 0 if is_busy else REST_SECONDS)

    async def _keep_up(self) -> None:
        """Reads what other servers commit, so that an idle one is ready when it must lead."""
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            if not self.cluster.leads:
                await self.ledger.execute(lambda tx: None)

    async def _keep_all(self, *loops: Loop) -> None:
        async with asyncio.TaskGroup() as group:
            for loop in loops:
                group.create_task(self._keep_running(loop))

    async def _keep_running(self, loop: Loop) -> None:
        """Restarts the loop when it fails, and when NATS returns, since it may have lost data."""
        last_failure = ""
        while True:
            running = asyncio.create_task(loop())
            changed = asyncio.create_task(self.bus.link_changed.wait())
            try:
                await asyncio.wait([running, changed], return_when=asyncio.FIRST_COMPLETED)
            finally:
                changed.cancel()
                while running.cancel():  # `wait_for` and the NATS client can each swallow one.
                    await asyncio.wait([running], timeout=1)
            [result] = await asyncio.gather(running, return_exceptions=True)
            if isinstance(result, Exception) and repr(result) != last_failure:
                last_failure, bug = repr(result), None if isinstance(result, OUTAGES) else result
                log.warning("restarting", loop=loop.__name__, cause=last_failure, exc_info=bug)
            await asyncio.sleep(RESTART_SECONDS)
