from typing import Any

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from domain.refusals import Refusal
from domain.values import Problem
from queries import project, request, transcript
from queries import run as runs
from schemas.api import RunView
from web.api.cursors import Cursor, Offset, Place
from web.call import Call, PageCall
from web.pages.rendering import page

router = APIRouter()


@router.get("/runs")
async def all_runs(call: PageCall, cursor: Cursor = None) -> HTMLResponse:
    return await page(call, "runs.html", runs=await runs.runs(await call.reader(), None, cursor))


@router.get("/runs/{id}")
async def activity(call: PageCall, id: str, before: Place = None) -> HTMLResponse:
    context = await run_context(call, id)
    reader, id = call.services.reader, context["run"].id
    entries = await transcript.latest(reader, id, before)
    timeline = await runs.timeline(reader, id)
    return await page(
        call, "run.html", **context, entries=entries, before=before, timeline=timeline
    )


@router.get("/runs/{id}/review")
async def review(
    call: PageCall, id: str, offset: Offset = 0, path: str | None = None
) -> HTMLResponse:
    context = await run_context(call, id)
    context |= await changes_context(call, context["run"], offset, path)
    return await page(call, "review.html", **context)


async def changes_context(
    call: Call, run: RunView | None, offset: int = 0, path: str | None = None
) -> dict[str, Any]:
    """With the host down there is no diff, but the rest of a page still shows."""
    changes = trouble = None
    try:
        changes = run and await runs.changes(call.host, run, offset, path)
    except Refusal as refusal:
        trouble = Problem.of(refusal)
    return {"changes": changes, "trouble": trouble, "offset": offset, "path": path}


async def run_context(call: Call, id: str) -> dict[str, Any]:
    reader = await call.reader()
    run = await runs.run(reader, await call.resolve("run", id))
    return {
        "run": run,
        "project": await project.project(reader, run.project_id),
        "requests": await request.of_run(reader, run.id),
    }
