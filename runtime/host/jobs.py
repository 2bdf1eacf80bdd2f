"""Performs jobs. However one ends, its end is reported, with the tree that it left."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, assert_never

import structlog

from domain.refusals import Refusal
from domain.run.events import EndReason
from domain.run.outcomes import (
    Crashed,
    Failed,
    Finished,
    Landed,
    Prepared,
    SetupChanged,
    Snapshot,
    crashed,
)
from domain.values import Problem
from runtime.host.acp.conversation import Conversation
from runtime.host.agent import run_agent
from runtime.host.command import run_command
from runtime.host.git.landing import land
from runtime.host.git.origin import Origin
from runtime.host.journal import Journal
from runtime.host.places import Places
from runtime.host.pressure import Pressure
from runtime.host.worker import Worker
from schemas.host import Command, Ended, JobId, Land, Perform, Prepare, Prompt

SETUP_SECONDS = 1800
log = structlog.get_logger()


class Jobs:
    def __init__(self, journal: Journal, places: Places, pressure: Pressure) -> None:
        self._journal, self._places, self._pressure = journal, places, pressure
        self._workers: dict[JobId, Worker] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, order: Perform) -> None:
        worker = Worker(order.job, self._journal, self._places, self._room)
        self._workers[order.job] = worker
        self._spawn(order.job, self._perform(worker, order))

    def end(self, job: JobId, reason: EndReason) -> None:
        if worker := self._workers.get(job):
            worker.end(reason)

    def conversation(self, job: JobId) -> Conversation | None:
        return self._workers[job].conversation if job in self._workers else None

    async def close_orphans(self) -> None:
        """Jobs that an earlier host process began. Their sandboxes died with it."""

        async def died(job: JobId) -> Ended:
            return Ended(job=job, outcome=crashed("host_died", "The host died during this job."))

        for job in self._journal.unfinished():
            self._spawn(job, died(job))
        await asyncio.gather(*self._tasks)

    async def park_all(self) -> None:
        for worker in self._workers.values():
            worker.end("park")
        await asyncio.gather(*self._tasks)

    def _spawn(self, job: JobId, work: Coroutine[Any, Any, Ended]) -> None:
        task = asyncio.create_task(self._report(job, work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _report(self, job: JobId, work: Coroutine[Any, Any, Ended]) -> None:
        try:
            ended = await work
        except Exception as error:
            ended = Ended(job=job, outcome=_fault(job, error))
        worktree = self._places.worktree(job)
        try:
            if not isinstance(ended.outcome, Landed) and worktree.notes:
                ended = ended.but(snapshot=await self._last_snapshot(job))
        except Exception as error:
            if not isinstance(ended.outcome, Failed | Crashed):
                ended = ended.but(outcome=_fault(job, error))
        self._journal.end(ended)
        self._workers.pop(job, None)

    async def _last_snapshot(self, job: JobId) -> Snapshot:
        """A full disk must not undo a finished job: it waits for room, unless told to end."""
        worktree, worker = self._places.worktree(job), self._workers.get(job)
        while worker:
            with suppress(Refusal, OSError):
                return await worktree.snapshot()
            if not self._pressure.disk_is_full:
                break  # It may have been, a moment ago.
            if await worker.unless_ended(asyncio.create_task(self._room())):
                break
        return await worktree.snapshot()

    async def _perform(self, worker: Worker, order: Perform) -> Ended:
        work = order.work
        try:
            match work:
                case Prepare():
                    return await self._prepare(worker, work, order.sandbox)
                case Land():
                    return await self._land(order.job, work)
        except Refusal as refusal:
            if isinstance(work, Prepare):
                await asyncio.to_thread(self._places.worktree(order.job).remove)
            return Ended(job=order.job, outcome=Failed(problem=Problem.of(refusal)))
        match work:
            case Prompt():
                return await self._prompt(worker, work)
            case Command():
                return await self._command(worker, work, order.sandbox)
            case _:
                assert_never(work)

    async def _prepare(self, worker: Worker, order: Prepare, sandboxed: bool) -> Ended:
        """It starts from an empty folder, so it is safe to repeat."""
        job, origin = worker.job, Origin(order.repository)
        worktree = self._places.worktree(job)
        async with self._places.turns[job.project]:
            await asyncio.to_thread(worktree.mirror.fetch, origin)
            base = await asyncio.to_thread(worktree.mirror.tip, order.target_branch)
        found = await asyncio.to_thread(worktree.mirror.setup, base.commit)
        if found.revision not in order.trusted_setups:
            return Ended(job=job, outcome=SetupChanged(setup=found))
        setup = order.setup.over(found)
        await asyncio.to_thread(
            worktree.create, origin, order.branch, base.commit, setup, sandboxed
        )
        if script := setup.setup:
            command = Command(
                script=script, shown=script, timeout_seconds=SETUP_SECONDS, neutral=False
            )
            ended = await self._command(worker, command, sandboxed)
            if not isinstance(ended.outcome, Finished):
                return ended
            if code := ended.outcome.exit_code:
                advice = f"The set-up command exited with code {code}. Mend it and launch again."
                raise Refusal("setup_failed", f"{advice}\n{ended.log[-2000:]}")
        left_out = await asyncio.to_thread(origin.uncommitted)
        prepared = Prepared(worktree=str(worktree.path), base=base, setup=setup, left_out=left_out)
        return Ended(job=job, outcome=prepared)

    async def _prompt(self, worker: Worker, order: Prompt) -> Ended:
        worktree, config = self._places.worktree(worker.job), order.agent.config

        async def tree_now() -> str | None:
            with suppress(Refusal):
                return (await worktree.snapshot()).tree
            return None

        box = self._places.command_box(worker.job, config.sandbox)
        box = self._places.agent_box(box, order.agent, worktree.folder / f"agent-{config.name}")
        return await run_agent(worker, box, order, tree_now if order.compare_trees else None)

    async def _command(self, worker: Worker, order: Command, sandboxed: bool) -> Ended:
        if order.neutral:
            await self._places.worktree(worker.job).undo_what_follows()
        return await run_command(worker, self._places.command_box(worker.job, sandboxed), order)

    async def _land(self, job: JobId, order: Land) -> Ended:
        worktree = self._places.worktree(job)
        async with self._places.turns[job.project]:
            snapshot = await worktree.snapshot()
            return Ended(job=job, outcome=await asyncio.to_thread(land, worktree, snapshot, order))

    async def _room(self) -> float:
        start = time.monotonic()
        if self._pressure.measure(self._journal.backlog):
            await self._pressure.relieved.wait()
        return time.monotonic() - start


def _fault(job: JobId, error: Exception) -> Crashed:
    if isinstance(error, Refusal):
        return Crashed(problem=Problem.of(error))
    log.exception("job failed", run=job.run, job=job.number)
    return crashed("host_error", f"The host could not do this job: {error!r:.1000}")
