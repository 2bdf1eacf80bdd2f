from fastapi import APIRouter
from starlette.responses import HTMLResponse, RedirectResponse

from queries import request as requests
from queries import run as runs
from queries.review import diff_query
from schemas.api.review import Selection
from web.call import PageCall
from web.pages.rendering import page
from web.pages.screen import Kept, screen

router = APIRouter()
RECENT = 6


@router.get("/")
async def home() -> RedirectResponse:
    return RedirectResponse("/inbox")


@router.get("/inbox")
@router.get("/inbox/{id}")
async def inbox(call: PageCall, kept: Kept, id: str | None = None) -> HTMLResponse:
    """Live updates read the address of the request shown, so no other can take its place."""
    reader = await call.reader()
    listed = (await requests.inbox(reader)).items
    waiting = [each for each in listed if each.state == "open"]
    pending = [each for each in listed if each.state != "open"]
    recent = [each for each in await requests.answered(reader, RECENT) if each not in pending]
    id = await call.resolve("request", id) if id else waiting[0].id if waiting else None
    shown = await requests.request(reader, id) if id else None
    answers = [*pending[:RECENT], *[each for each in recent if each.kind == "permission"][:2]]
    run = await runs.run(reader, shown.run_id) if shown else None
    query = None
    if run and shown and shown.kind == "review":
        query = diff_query(run.model_copy(update={"tree": shown.tree}), Selection(), None)
    return await page(
        call,
        "inbox.html",
        screen=await screen(call, query, kept),
        ready=await runs.promotable(reader),
        queue=waiting,
        answered=pending + recent,
        request=shown,
        run=run,
        answers=[await requests.request(reader, each.id) for each in answers if each.id != id],
    )
