"""One event stream for each tab. It says only that something changed; the tab reads what."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import psycopg
from fastapi import APIRouter
from sse_starlette import EventSourceResponse, ServerSentEvent

from domain.refusals import Refusal
from projections.progress import any_move
from queries import transcript
from web.call import Call, Viewer

router = APIRouter()
CHANGED = ServerSentEvent("changed", retry=500)
REFRESH_SECONDS = 20
BURST, BURST_SECONDS = 3, 0.3
"""A tab looks that often in that time at most. After a rest, it does not wait at all."""


@dataclass
class Line:
    """Each hint costs a page. Tabs take turns, so that many cannot crowd out an answer."""

    gap_seconds: float
    free_at: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


RUN_TABS, OTHER_TABS = Line(0.1), Line(0.02)
"""Apart, so that an inbox never waits behind transcripts."""


@router.get("/live")
@router.get("/runs/{id}/live")
async def live(call: Viewer) -> EventSourceResponse:
    return EventSourceResponse(_hints(call))


async def _hints(call: Call) -> AsyncIterator[ServerSentEvent]:
    """A tab that stalls only misses hints. It holds no turn meanwhile, so it holds up no one."""
    reader, run = call.services.reader, call.subject and call.subject[1]
    watched = [reader.projected, call.services.transcripts] if run else [reader.projected]
    line, looks = RUN_TABS if run else OTHER_TABS, deque([0.0] * BURST, BURST)
    told: tuple[int, int] | None = None
    while True:
        await _until(looks[0] + BURST_SECONDS)
        try:
            async with line.turn:
                await _until(line.free_at)
                looks.append(time.monotonic())
                values = [each.value for each in watched]
                now = (values[0], await transcript.revision(reader, run) if run else 0)
                if is_news := now != told:
                    line.free_at = time.monotonic() + line.gap_seconds
            if is_news:
                await call.check()  # It ends with the session, the token or the role.
        except (Refusal, psycopg.OperationalError):
            return
        if is_news:
            yield CHANGED
        await any_move(dict(zip(watched, values, strict=True)), REFRESH_SECONDS)
        moved = values != [each.value for each in watched]
        told = now if moved else None  # Ages on the page move on too.


async def _until(moment: float) -> None:
    if (seconds := moment - time.monotonic()) > 0:
        await asyncio.sleep(seconds)
