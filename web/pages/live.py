"""Live updates.

Each tab has one event stream, which only says that something changed. The tab then fetches its page
again.
"""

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
"""A tab checks for changes at most `BURST` times in `BURST_SECONDS`. After a quiet spell, it does
not wait at all.
"""


@dataclass
class TabQueue:
    """Spaces out the events of many tabs.

    Each event costs a page render, so tabs take turns, and cannot crowd out a person's answer.
    """

    gap_seconds: float
    free_at: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


RUN_TABS, OTHER_TABS = TabQueue(0.1), TabQueue(0.02)
"""Run pages have their own queue, so that an inbox never waits behind transcripts."""


@router.get("/live")
@router.get("/runs/{id}/live")
async def live(call: Viewer) -> EventSourceResponse:
    return EventSourceResponse(_changes(call))


async def _changes(call: Call) -> AsyncIterator[ServerSentEvent]:
    """Yields whenever the tab should refresh.

    A stalled tab only misses events, and holds no turn while it is stalled, so it delays no other.
    """
    reader, run = call.services.reader, call.subject and call.subject[1]
    watched = [reader.projected, call.services.transcripts] if run else [reader.projected]
    queue, looks = RUN_TABS if run else OTHER_TABS, deque([0.0] * BURST, BURST)
    last_sent: tuple[int, int] | None = None
    while True:
        await _until(looks[0] + BURST_SECONDS)
        try:
            async with queue.turn:
                await _until(queue.free_at)
                looks.append(time.monotonic())
                values = [each.value for each in watched]
                now = (values[0], await transcript.revision(reader, run) if run else 0)
                if is_news := now != last_sent:
                    queue.free_at = time.monotonic() + queue.gap_seconds
            if is_news:
                await call.check()  # The stream ends with the session, the token or the role.
        except (Refusal, psycopg.OperationalError):
            return
        if is_news:
            yield CHANGED
        await any_move(dict(zip(watched, values, strict=True)), REFRESH_SECONDS)
        moved = values != [each.value for each in watched]
        last_sent = now if moved else None  # A page's ages, such as "5m", need refreshing too.


async def _until(moment: float) -> None:
    if (seconds := moment - time.monotonic()) > 0:
        await asyncio.sleep(seconds)
