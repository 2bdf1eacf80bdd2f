"""A page of a diff, ready to draw. A tab that holds it already is not sent it again."""

import asyncio
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Header

from domain.refusals import Refusal
from domain.values import Problem, digest
from schemas.host.diff import Changes, Diff
from web.call import Call
from web.rendering.diff import Row, file_rows

DRAWN_LINES_MAX = 2000
"""Files beyond this many lines are fetched as they come near the window."""


@dataclass(frozen=True)
class DiffPage:
    key: str = "none"
    changes: Changes | None = None
    rows: dict[str, list[Row]] = field(default_factory=dict)
    trouble: Problem | None = None


def _kept(signoff_kept: Annotated[str, Header(max_length=100)] = "") -> str:
    return signoff_kept


ShownDiffKey = Annotated[str, Depends(_kept)]


async def load_diff_page(call: Call, host: str, query: Diff | None, kept: str) -> DiffPage:
    """With the host down there is no diff, but the rest of a page still shows."""
    if not query:
        return DiffPage()
    if (key := digest(query.model_dump_json().encode())[:16]) == kept:
        return DiffPage(key)
    try:
        changes = await call.host.ask(host, query, Changes)
    except Refusal as refusal:
        return DiffPage(refusal.code, trouble=Problem.of(refusal))
    return DiffPage(key, changes, await asyncio.to_thread(_first_rows, changes))


def _first_rows(changes: Changes) -> dict[str, list[Row]]:
    rows, room = {}, DRAWN_LINES_MAX
    for file in changes.files:
        if file.patch and room > 0:
            rows[file.path] = file_rows(file)
            room -= len(rows[file.path])
    return rows
