"""Builds the read models anew beside the old ones, and swaps them in at the very same position."""

import asyncio
from dataclasses import dataclass

import structlog

from domain.refusals import Unavailable
from projections.projector import Projector
from queries.events import events_after
from queries.reader import Reader
from runtime.bus import Bus, Unreachable, hold
from schemas.api.audit import Rebuilding

SUBJECT = "servers.rebuild"
log = structlog.get_logger()


@dataclass
class Rebuilder:
    """Serves `signoff projections rebuild`.

    If the server dies meanwhile, the old read models stay, and the next rebuild drops the new ones.
    """

    bus: Bus
    live: Projector
    reader: Reader
    position: int = 0
    failure: str | None = None
    _task: asyncio.Task[None] | None = None

    async def ask(self, begin: bool) -> Rebuilding:
        """Asks the leading server how far the rebuild is, and with `begin`, to start one."""
        try:
            return Rebuilding.model_validate_json(await self.bus.call(SUBJECT, b"b" * begin, 5))
        except Unreachable as error:
            raise Unavailable("no_leader", f"No server leads ({error}). Try again.") from None

    async def serve(self) -> None:
        try:
            await hold(await self.bus.serve(SUBJECT, self._answer))
        finally:
            if self._task and self._task.cancel():
                self.failure = "The server lost its link to NATS, or the lead. Begin again."

    async def _answer(self, begin: bytes) -> bytes:
        running = bool(self._task and not self._task.done())
        if begin and not running:
            self.position, self.failure, running = 0, None, True
            self._task = asyncio.create_task(self._rebuild())
        total = self.reader.committed.value
        state = Rebuilding(
            running=running, position=self.position, total=total, failure=self.failure
        )
        return state.model_dump_json().encode()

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
            await new.apply(await events_after(self.reader, new.progress.value, until=goal))
            self.position = new.progress.value
