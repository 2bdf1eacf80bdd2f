from fastapi import APIRouter

from commands import task as commands
from queries import board, project
from schemas.api.base import Created, Page
from schemas.api.task import NewTask, TaskView
from web.api.cursors import Cursor
from web.call import ApiCall

router = APIRouter(tags=["tasks"])


@router.post("/projects/{id}/tasks", status_code=201)
async def create_task(call: ApiCall, id: str, new: NewTask) -> Created:
    id = await call.resolve("project", id)
    return Created(id=await call.execute(lambda tx: commands.create_task(tx, id, new)))


@router.get("/projects/{id}/tasks")
async def list_tasks(call: ApiCall, id: str, cursor: Cursor = None) -> Page[TaskView]:
    found = await project.project(await call.reader(), await call.resolve("project", id))
    return await call.read(lambda reader: board.tasks(reader, found.id, cursor))


@router.get("/tasks/{id}")
async def get_task(call: ApiCall, id: str) -> TaskView:
    id = await call.resolve("task", id)
    return await call.read(lambda reader: board.task(reader, id))


@router.post("/tasks/{id}/runs", status_code=201)
async def launch(call: ApiCall, id: str) -> Created:
    id = await call.resolve("task", id)
    return Created(id=await call.execute(lambda tx: commands.launch(tx, id)))
