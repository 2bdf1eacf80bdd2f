from typing import Any

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import asking, project, request, transcript
from queries import run as runs
from web.api.cursors import Cursor, Place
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


async def run_context(call: Call, id: str) -> dict[str, Any]:
    reader = await call.reader()
    run = await runs.run(reader, await call.resolve("run", id))
    return {
        "run": run,
        "project": await project.project(reader, run.project_id),
        "questions": await asking.questions(reader, run.id),
        "requests": await request.of_run(reader, run.id),
    }
