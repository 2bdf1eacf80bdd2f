"""One job while it runs: what its command or agent is given to work with."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from domain.budget import Usage
from domain.limits import Excess
from domain.run.events import EndReason
from domain.run.jobs.outcomes import OverLimit, Parked, Stopped
from runtime.host.acp.conversation import Conversation
from runtime.host.context import HostContext
from runtime.host.git.worktrees.worktree import Worktree
from runtime.host.journal import Journal
from runtime.host.network.egress import Egress
from runtime.host.transcript import Transcript
from schemas.host.orders import Deliver, JobId
from schemas.host.reports import Gauge
from schemas.mask import Mask


@dataclass
class Worker:
    job: JobId
    journal: Journal
    context: HostContext
    room: Callable[[], Awaitable[float]]
    """Waits while the host is under pressure, and gives the seconds that it waited."""
    mask: Mask = field(default_factory=Mask)
    sandboxed: bool = True
    cache: str | None = None
    """The name of the job's package caches, if they are not its project's."""
    conversation: Conversation | None = None
    ending: asyncio.Future[EndReason] = field(default_factory=asyncio.Future)
    heard_at: float = 0
    """In working time."""
    _worked: float = 0
    _working_since: float | None = field(default_factory=time.monotonic)

    @cached_property
    def transcript(self) -> Transcript:
        """The transcript of the job's commands. A check and its set-up share one."""
        return Transcript(self.job, self.journal, self.mask, time.time)

    @cached_property
    def worktree(self) -> Worktree:
        return self.context.worktree(self.job)

    @cached_property
    def egress(self) -> Egress:
        return Egress.of(self.job, self.journal, self.context, self.mask)

    def deliver(self, answer: Deliver) -> None:
        self.egress.requests.deliver(answer)
        if self.conversation:
            self.conversation.deliver(answer)

    def worked(self, *, paused: bool = False) -> float:
        """Seconds so far, less those spent waiting for a person or for room."""
        now = time.monotonic()
        self._worked += now - (self._working_since or now)
        waits = paused or (self.conversation and self.conversation.is_waiting)
        self._working_since = None if waits else now
        return self._worked

    def gauge(self, *, paused: bool = False) -> Gauge:
        seconds = self.worked(paused=paused)
        if not (talk := self.conversation):
            return Gauge(job=self.job, usage=Usage(seconds=seconds))
        usage, silence = talk.usage.but(seconds=seconds), seconds - self.heard_at
        return Gauge(job=self.job, usage=usage, silent_seconds=silence, repeats=talk.repeats)

    def end(self, reason: EndReason) -> None:
        if not self.ending.done():
            self.ending.set_result(reason)
        if self.conversation:
            self.conversation.end(self.ending.result())

    def cut_off(self, excess: Excess) -> None:
        """The watchdog is killing the job's processes."""
        if self.conversation:
            self.conversation.broke(OverLimit(excess=excess))
        self.end("park")

    async def unless_ended(self, work: asyncio.Future[Any]) -> Stopped | Parked | None:
        """Waits for the work, or cancels it if the job is told to end first."""
        try:
            await asyncio.wait([work, self.ending], return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return None
            return Parked() if self.ending.result() == "park" else Stopped()
        finally:
            work.cancel()


@contextmanager
def standalone_worker(context: HostContext, job: JobId, mask: Mask) -> Iterator[Worker]:
    """Works as for a Run, with a journal that nobody reads."""
    with closing(sqlite3.connect(":memory:")) as db:
        journal = Journal(db, "", wake=lambda _: None, make_room=lambda: None)
        yield Worker(job, journal, context, lambda: asyncio.sleep(0, 0.0), mask)
