from typing import Any

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from domain.refusals import Refusal
from domain.values import Problem
from queries import review as reviews
from schemas.api.run import RunView
from web.api.cursors import Offset
from web.call import Call, PageCall
from web.pages.rendering import page
from web.pages.run import run_context

router = APIRouter()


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
        changes = run and await reviews.changes(call.host, run, offset, path)
    except Refusal as refusal:
        trouble = Problem.of(refusal)
    return {"changes": changes, "trouble": trouble, "offset": offset, "path": path}
