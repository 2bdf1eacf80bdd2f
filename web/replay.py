"""Lets a Run's routes show it as it was at an earlier position, with `?at=POSITION`."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Query

from queries.replay import past
from web.call import Call, Viewer

REPLAYS_AT_ONCE = asyncio.Semaphore(4)
At = Annotated[
    int | None, Query(ge=0, lt=2**63, description="As it stood at this event's position")
]


async def _replayed(call: Viewer, at: At = None) -> AsyncIterator[Call]:
    """Points the call at read models replayed up to `at`. The caller's current rights apply."""
    assert call.subject
    if at is None:
        yield call
        return
    async with REPLAYS_AT_ONCE, past(await call.reader(), call.subject[1], at) as call.past:
        yield call


ReplayViewer = Annotated[Call, Depends(_replayed, scope="function")]
