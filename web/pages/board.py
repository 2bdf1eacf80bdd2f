from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import board, project
from queries.run import summaries
from web.call import PageCall
from web.pages.rendering import page

router = APIRouter()


@router.get("/projects")
async def projects(call: PageCall) -> HTMLResponse:
    return await page(call, "projects.html", runners=await project.runners(await call.reader()))


@router.get("/projects/{id}")
async def project_board(call: PageCall, id: str, q: str = "") -> HTMLResponse:
    reader = await call.reader()
    found = await project.project(reader, await call.resolve("project", id))
    lanes = await board.board(reader, found.id, q)
    runners = await project.runners(reader)
    return await page(call, "board.html", project=found, lanes=lanes, runners=runners, search=q)


@router.get("/projects/{id}/settings")
async def settings(call: PageCall, id: str) -> HTMLResponse:
    found = await project.project(await call.reader(), await call.resolve("project", id))
    return await page(call, "settings.html", project=found)


@router.get("/tasks/{id}")
async def task(call: PageCall, id: str) -> HTMLResponse:
    reader = await call.reader()
    found = await board.task(reader, await call.resolve("task", id))
    runs = await summaries(reader, found.runs[::-1])
    owner = await project.project(reader, found.project_id)
    return await page(call, "task.html", task=found, project=owner, runs=runs.values())
