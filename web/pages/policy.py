"""The pages of a Run's tool calls, and of a project's rules and secrets."""

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import policy, project
from web.api.policy import Command, Position
from web.call import Viewer
from web.cursors import Cursor
from web.pages.run import run_context
from web.rendering.templates import page
from web.replay import ReplayViewer

router = APIRouter()


@router.get("/runs/{id}/calls")
async def calls(call: ReplayViewer, id: str, cursor: Cursor = None) -> HTMLResponse:
    context = await run_context(call, id)
    found = await policy.calls(await call.reader(), context["run"].id, cursor)
    return await page(call, "calls.html", **context, calls=found)


@router.get("/runs/{id}/calls/{position}")
async def one_call(call: ReplayViewer, id: str, position: Position) -> HTMLResponse:
    context = await run_context(call, id)
    action = await policy.action(await call.reader(), context["run"].id, position)
    return await page(call, "call.html", **context, action=action)


@router.get("/projects/{id}/approvals")
async def approvals(call: Viewer, id: str, command: Command = "") -> HTMLResponse:
    reader = await call.reader()
    found = await project.project(reader, id)
    tried = await policy.try_command(reader, id, command) if command.strip() else None
    return await page(call, "approvals.html", project=found, tried=tried)


@router.get("/projects/{id}/connections")
async def connections(call: Viewer, id: str) -> HTMLResponse:
    found = await project.project(await call.reader(), id)
    return await page(call, "connections.html", project=found)
