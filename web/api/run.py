from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Response

from commands import task
from commands.ledger.transaction import Transaction
from commands.run import actions
from queries import run as queries
from queries import transcript
from schemas.api.base import Created, Page
from schemas.api.run import EntryView, Moment, PinnedView, RunSummary, RunView
from web.api.cursors import Cursor
from web.call import ApiCall, Call

router = APIRouter(tags=["runs"])
WAIT_SECONDS = 8


@router.get("/runs")
async def list_runs(
    call: ApiCall, project: str | None = None, cursor: Cursor = None
) -> Page[RunSummary]:
    id = await call.resolve("project", project) if project else None
    return await call.read(lambda reader: queries.runs(reader, id, cursor))


@router.get("/runs/{id}")
async def get_run(call: ApiCall, id: str) -> RunView:
    return await call.read(partial(queries.run, id=await call.resolve("run", id)))


@router.get("/runs/{id}/timeline")
async def get_timeline(call: ApiCall, id: str, cursor: Cursor = None) -> Page[Moment]:
    return await call.read(partial(queries.timeline, id=(await get_run(call, id)).id, after=cursor))


@router.get("/runs/{id}/transcript")
async def get_transcript(call: ApiCall, id: str, cursor: Cursor = None) -> Page[EntryView]:
    """To follow a Run, pass the highest `revision` seen. An entry that grows comes again."""
    return await transcript.changed(call.services.reader, (await get_run(call, id)).id, cursor or 0)


@router.get("/runs/{id}/pinned")
async def get_pinned(call: ApiCall, id: str) -> PinnedView:
    return await call.read(partial(queries.pinned, id=await call.resolve("run", id)))


@router.post("/runs/{id}/interrupt", status_code=202)
async def interrupt(call: ApiCall, id: str) -> RunView:
    """The request that follows opens once the agent has ended."""
    id = await call.resolve("run", id)
    await call.execute(lambda tx: actions.interrupt(tx, id))
    return await get_run(call, id)


@router.post("/runs/{id}/relaunch", status_code=201)
async def relaunch(call: ApiCall, id: str) -> Created:
    """A new Run from a failed or stopped one's tree, at the node where it ended."""
    id = await call.resolve("run", id)
    return Created(id=await call.execute(lambda tx: task.relaunch(tx, id)))


@router.post("/runs/{id}/stop")
async def stop(call: ApiCall, id: str, response: Response) -> RunView:
    """Gives 200 once the Run's process has ended, or 202 if that takes a while."""
    return await act(call, id, response, actions.stop, lambda run: run.status == "stopped")


@router.post("/runs/{id}/recover", status_code=202)
async def recover(call: ApiCall, id: str) -> RunView:
    id = await call.resolve("run", id)
    await call.execute(lambda tx: actions.recover(tx, id))
    return await get_run(call, id)


async def act(
    call: Call,
    id: str,
    response: Response,
    command: Callable[[Transaction, str], None],
    has_settled: Callable[[RunView], bool],
) -> RunView:
    """Gives 200 once the host has done its part, or 202 if that takes a while."""

    def settled(run: RunView) -> bool:
        return has_settled(run) and not run.catching_up

    id = await call.resolve("run", id)
    await call.execute(lambda tx: command(tx, id))
    run = await call.read_until(partial(queries.run, id=id), settled, WAIT_SECONDS)
    response.status_code = 200 if settled(run) else 202
    return run
