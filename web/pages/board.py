from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse

from queries import board, project
from schemas.api.task import TaskFilter
from web.api.cursors import Cursor
from web.call import Viewer
from web.pages.rendering import page

router = APIRouter()


@router.get("/projects")
async def projects(call: Viewer) -> HTMLResponse:
    runners = await project.runners(await call.reader())
    return await page(call, "projects.html", runners=runners, presets=call.services.presets)


@router.get("/projects/{id}")
async def project_board(
    call: Viewer, id: str, wanted: Annotated[TaskFilter, Query()]
) -> HTMLResponse:
    reader = await call.reader()
    return await page(
        call,
        "board.html",
        project=await project.project(reader, id),
        lanes=await board.board(reader, call.rights, id, wanted),
        runners=await project.runners(reader),
        wanted=wanted,
    )


@router.get("/projects/{id}/agents")
async def agents(call: Viewer, id: str, cursor: Cursor = None) -> HTMLResponse:
    reader = await call.reader()
    return await page(
        call,
        "agents.html",
        project=await project.project(reader, id),
        agents=await board.agents(reader, call.rights, id, cursor),
        runners=await project.runners(reader),
    )


@router.get("/projects/{id}/settings")
async def settings(call: Viewer, id: str) -> HTMLResponse:
    return await page(call, "settings.html", project=await project.project(await call.reader(), id))
