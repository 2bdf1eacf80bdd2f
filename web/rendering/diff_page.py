"""Loads one page of a diff, ready to draw. A tab that already shows it is not sent it again."""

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
"""How many lines are drawn at first. Later files are fetched as they scroll into view."""


@dataclass(frozen=True)
class DiffPage:
    """The files of a diff and their first rows. `key` identifies the diff to the tab."""

    key: str = "none"
    changes: Changes | None = None
    rows: dict[str, list[Row]] = field(default_factory=dict)
    trouble: Problem | None = None


def _kept(signoff_kept: Annotated[str, Header(max_length=100)] = "") -> str:
    return signoff_kept


ShownDiffKey = Annotated[str, Depends(_kept)]
"""The key of the diff that the tab already shows, from its `Signoff-Kept` header."""


async def load_diff_page(call: Call, host: str, query: Diff | None, kept: str) -> DiffPage:
    """Asks the host for a diff. If the host is down, the result holds that problem instead."""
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
