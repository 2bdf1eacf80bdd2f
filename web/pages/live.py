"""One event stream for each tab. It says only that something changed; the tab reads what."""

import asyncio
from collections.abc import AsyncIterator

import psycopg
from fastapi import APIRouter
from fastapi.sse import EventSourceResponse, ServerSentEvent

from domain.refusals import Refusal
from queries import transcript
from web.call import Viewer

router = APIRouter()
PAUSE_SECONDS, REFRESH_SECONDS = 0.1, 20


@router.get("/live", response_class=EventSourceResponse)
@router.get("/runs/{id}/live", response_class=EventSourceResponse)
async def live(call: Viewer) -> AsyncIterator[ServerSentEvent]:
    """A tab that stalls only misses hints, so it costs nothing and holds up no one."""
    reader, transcripts = call.services.reader, call.services.transcripts
    run = call.subject and call.subject[1]
    told: tuple[int, int] | None = None
    while True:
        watched = [reader.projected, transcripts] if run else [reader.projected]
        values = [each.value for each in watched]
        try:
            await call.check()  # It ends with the session, the token or the role.
            now = (values[0], await transcript.revision(reader, run) if run else 0)
        except (Refusal, psycopg.OperationalError):
            return
        if now != told:
            told = now
            yield ServerSentEvent(raw_data="changed", retry=500)
        await asyncio.sleep(PAUSE_SECONDS)
        moves = [
            asyncio.create_task(each.reach(value + 1))
            for each, value in zip(watched, values, strict=True)
        ]
        try:
            moved, _ = await asyncio.wait(
                moves, timeout=REFRESH_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            told = told if moved else None  # Ages on the page move on too.
        finally:
            for move in moves:
                move.cancel()
