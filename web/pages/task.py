"""The page of a task."""

from fastapi import APIRouter
from starlette.responses import HTMLResponse, Response

from queries import project, run, study, task
from schemas.api.schedule import zones
from web.api.task import get_attachment
from web.call import Viewer
from web.cursors import Cursor
from web.rendering.templates import page

router = APIRouter()

SIDE_BY_SIDE = 6


@router.get("/tasks/{id}")
async def show_task(call: Viewer, id: str, cursor: Cursor = None) -> HTMLResponse:
    reader = await call.reader()
    found = await task.task(reader, call.rights, id)
    newest_first = found.runs[::-1]
    runs = await run.summaries(reader, newest_first)
    readable = [each.id for each in runs.values() if each.activity != run.QUARANTINED]
    compared = {id: await run.run(reader, id) for id in readable[:SIDE_BY_SIDE]}
    return await page(
        call,
        "task.html",
        task=found,
        project=await project.project(reader, found.project_id),
        runners=await project.runners(reader),
        compared=list(compared.values()),
        earlier=[each for each in runs.values() if each.id not in compared],
        studies=(await study.studies(reader, id)).items,
        discussion=await task.discussion(reader, id, cursor),
        zones=zones().values(),
    )


@router.get("/tasks/{id}/attachments/{name}")
async def attachment(call: Viewer, id: str, name: str) -> Response:
    return await get_attachment(call, id, name)
