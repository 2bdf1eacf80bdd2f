"""One job while it runs: what its command or agent is given to work with."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from domain.run.events import EndReason
from domain.run.outcomes import Parked, Stopped
from runtime.host.acp.conversation import Conversation
from runtime.host.journal import Journal
from runtime.host.places import Places
from schemas.host import JobId


@dataclass
class Worker:
    job: JobId
    journal: Journal
    places: Places
    room: Callable[[], Awaitable[float]]
    """Waits while the host is under pressure, and gives the seconds that it waited."""
    conversation: Conversation | None = None
    ending: asyncio.Future[EndReason] = field(default_factory=asyncio.Future)

    def end(self, reason: EndReason) -> None:
        if not self.ending.done():
            self.ending.set_result(reason)
        if self.conversation:
            self.conversation.end(self.ending.result())

    async def unless_ended(self, work: asyncio.Future[Any]) -> Stopped | Parked | None:
        """Waits for the work, or cancels it if the job is told to end first."""
        try:
            await asyncio.wait([work, self.ending], return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return None
            return Stopped() if self.ending.result() == "stop" else Parked()
        finally:
            work.cancel()
