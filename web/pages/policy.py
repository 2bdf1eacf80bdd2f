from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import policy, project
from web.api.cursors import Cursor
from web.api.policy import Position
from web.call import PageCall
from web.pages.rendering import page
from web.pages.run import run_context

router = APIRouter()


@router.get("/runs/{id}/calls")
async def calls(call: PageCall, id: str, cursor: Cursor = None) -> HTMLResponse:
    context = await run_context(call, id)
    found = await policy.calls(call.services.reader, context["run"].id, cursor)
    return await page(call, "calls.html", **context, calls=found)


@router.get("/runs/{id}/calls/{position}")
async def one_call(call: PageCall, id: str, position: Position) -> HTMLResponse:
    context = await run_context(call, id)
    action = await policy.action(call.services.reader, context["run"].id, position)
    return await page(call, "call.html", **context, action=action)


@router.get("/projects/{id}/approvals")
async def approvals(call: PageCall, id: str) -> HTMLResponse:
    found = await project.project(await call.reader(), await call.resolve("project", id))
    return await page(call, "approvals.html", project=found)


@router.get("/projects/{id}/connections")
async def connections(call: PageCall, id: str) -> HTMLResponse:
    found = await project.project(await call.reader(), await call.resolve("project", id))
    return await page(call, "connections.html", project=found)
