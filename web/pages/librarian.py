"""The librarian's page, and its stream of live updates."""

from collections.abc import AsyncIterator

import psycopg
from fastapi import APIRouter
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.responses import HTMLResponse

from domain.refusals import Refusal
from queries.project import runners
from web.api.librarian import get_conversation
from web.call import Call, Unrestricted
from web.pages.live import CHANGED
from web.rendering.templates import page

router = APIRouter()
SIDEBAR_SECONDS = 3


@router.get("/librarian")
async def librarian(call: Unrestricted) -> HTMLResponse:
    names = [each.name for each in await runners(await call.reader()) if each.config.sandbox]
    own, has_host = await get_conversation(call), bool(call.host.present)
    return await page(call, "librarian.html", conversation=own, runners=names, has_host=has_host)


@router.get("/librarian/live")
async def live(call: Unrestricted) -> EventSourceResponse:
    return EventSourceResponse(_changes(call))


async def _changes(call: Call) -> AsyncIterator[ServerSentEvent]:
    """Yields when the caller's page has changed. Other people's conversations cause no event."""
    news, last_sent = call.services.conversations, None
    while True:
        seen = news.value
        try:
            now = (await get_conversation(call), call.services.reader.projected.value)
        except (Refusal, psycopg.OperationalError):
            return
        if now != last_sent:
            last_sent = now
            yield CHANGED
        await news.reach(seen + 1, SIDEBAR_SECONDS)
