"""The server's background work. Each loop starts from what is stored, so any may be restarted."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

import structlog

from commands.ledger.writer import Ledger
from commands.run.deadlines import sweep
from projections.projector import Projector
from queries.reader import Reader
from runtime.bus import Bus
from runtime.host_link import HostLink
from runtime.librarian import Librarian
from runtime.notification.notifier import Notifier
from runtime.relay import follow, relay
from runtime.watch import Watch

TICK_SECONDS, RESTART_SECONDS = 0.5, 0.2
log = structlog.get_logger()
Loop = Callable[[], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Engine:
    bus: Bus
    ledger: Ledger
    reader: Reader
    projector: Projector
    link: HostLink
    watch: Watch
    librarian: Librarian
    url: str
    """Where people reach the pages."""

    async def run(self) -> None:
        await self.bus.serve("host.reports", self.link.receive)
        async with asyncio.TaskGroup() as group:
            own = (self._relay, self._project, self._react, self._dispatch, self._keep_time)
            watches = (self.watch.timers, self.watch.remotes, self.watch.worktrees)
            notifier = Notifier(self.ledger, self.reader, self.url)
            for loop in (*own, *watches, notifier.notify, self.librarian.attend):
                group.create_task(self._keep_running(loop))

    async def _relay(self) -> None:
        await relay(self.bus, self.reader)

    async def _project(self) -> None:
        await self.projector.start()
        async with aclosing(
            follow(self.bus, self.reader, self.projector.progress.value)
        ) as batches:
            async for batch in batches:
                await self.projector.apply(batch)

    async def _react(self) -> None:
        async with aclosing(follow(self.bus, self.reader, self.ledger.committed.value)) as batches:
            async for _ in batches:
                self.link.news.set()

    async def _dispatch(self) -> None:
        while True:
            self.link.news.clear()
            await self.link.send_what_is_due()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.link.news.wait(), TICK_SECONDS)

    async def _keep_time(self) -> None:
        while True:
            await self.ledger.execute(sweep)
            await self.link.watch_host()
            await asyncio.sleep(TICK_SECONDS)

    async def _keep_running(self, loop: Loop) -> None:
        """Restarts a loop that fails, and all loops when NATS returns, since it may have less."""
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
                last_failure = repr(result)
                log.warning("restarting", loop=loop.__name__, exc_info=result)
            await asyncio.sleep(RESTART_SECONDS)
