"""Answers the server's queries. None of them changes a Run, so none is journaled."""

import asyncio
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import assert_never

from domain.refusals import Invalid
from domain.run.outcomes import Crashed, Failed, RunnerUnavailable
from domain.values import Value
from runtime.host.agent import run_agent
from runtime.host.git.changes import changes
from runtime.host.git.origin import Origin
from runtime.host.journal import Journal
from runtime.host.places import Places
from runtime.host.sandbox import Box
from runtime.host.worker import Worker
from schemas.host import Diff, Forget, Inspect, JobId, Nothing, Probe, Prompt, Query, Repository


async def answer(places: Places, query: Query) -> Value:
    match query:
        case Inspect():
            async with places.turns[query.project]:
                return await asyncio.to_thread(_inspect, places, query)
        case Forget():
            await asyncio.to_thread(shutil.rmtree, places.mirror(query.project).path, True)
            return Nothing()
        case Probe():
            return await _probe(places, query)
        case Diff():
            return await asyncio.to_thread(changes, places.mirror(query.project).path, query)
        case _:
            assert_never(query)


def _inspect(places: Places, query: Inspect) -> Repository:
    origin, mirror = Origin.find(query.repository), places.mirror(query.project)
    branches = mirror.fetch(origin)
    branch = query.branch or origin.default_branch(mirror.path, branches)
    setup = mirror.setup(mirror.tip(branch).commit)
    return Repository(location=origin.location, default_branch=branch, setup=setup)


async def _probe(places: Places, query: Probe) -> Nothing:
    """A conversation with no prompt ends as soon as its session is open and asking."""

    async def room() -> float:
        return 0

    config = query.agent.config
    if config.sandbox:
        await places.sandbox.check()
    with (
        tempfile.TemporaryDirectory(dir=places.sandbox.temp, ignore_cleanup_errors=True) as temp,
        closing(sqlite3.connect(":memory:")) as db,
    ):
        (cwd := Path(temp, "worktree")).mkdir()
        box = places.agent_box(Box(cwd=cwd, writable=[cwd]), query.agent, Path(temp, "home"))
        journal = Journal(db, "", wake=lambda _: None, make_room=lambda: None)
        worker = Worker(JobId(project="", run="", number=0), journal, places, room)
        ended = await run_agent(worker, box, Prompt(agent=query.agent, text=""), None)
    if isinstance(ended.outcome, Crashed | Failed | RunnerUnavailable):
        raise Invalid(ended.outcome.problem.code, ended.outcome.problem.message)
    return Nothing()
