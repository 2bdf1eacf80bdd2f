"""The inbox, and other lists of requests. Each is one query over `projections/inbox.py`'s rows."""

from dataclasses import dataclass
from datetime import UTC, datetime

from psycopg.rows import DictRow

from domain.access import Rights
from projections.inbox import KEY
from queries.paging import PAGE, next_cursor
from queries.reader import Reader
from schemas.api.base import Page
from schemas.api.request import RequestView

VIEWS = """
    SELECT view, rank, key, projects.name AS project,
        CASE WHEN cardinality(runs) > 1 THEN array_position(runs, requests.run) END AS run_number,
        (SELECT authors FROM views.runs WHERE id = requests.run AND second_person) AS authors
    FROM (SELECT * FROM views.requests WHERE {}) AS requests
    JOIN views.tasks ON tasks.id = task JOIN views.projects ON projects.id = requests.project
"""
"""Joins the requests that meet a condition to their task, project and Run."""
WAITING = """in_inbox AND NOT EXISTS (
    SELECT FROM views.streams AS s WHERE s.quarantined IS NOT NULL
    AND (s.kind, s.id) IN (('run', requests.run), ('request', requests.id))
)"""
MINE = """project = ANY(%s) AND (project, person) NOT IN (
    SELECT projects.id, accounts.name FROM views.projects, views.accounts
    WHERE accounts.name <> %s AND NOT disabled AND (is_admin OR accounts.id = ANY(team))
)"""
"""The caller may answer in the request's project, and it is not with somebody else who may."""


@dataclass(frozen=True)
class Counts:
    mine: int
    all: int


async def inbox(
    reader: Reader, rights: Rights, mine: bool = False, after: int | None = None
) -> Page[RequestView]:
    wanted = f"{WAITING} AND project = ANY(%s) AND rank > %s AND (NOT %s OR {MINE})"
    sql = VIEWS.format(f"{wanted} ORDER BY rank LIMIT {PAGE}") + "ORDER BY rank"
    rows = await reader.rows(sql, list(rights.roles), after or 0, mine, *_mine(rights))
    views = [_view(row).for_caller(rights) for row in rows]
    return Page(items=views, next=next_cursor(rows, "rank"))


async def open_counts(reader: Reader, rights: Rights) -> Counts:
    sql = f"""SELECT count(*) FILTER (WHERE {MINE}) AS mine, count(*) AS all FROM views.requests
              WHERE {WAITING} AND state = 'open' AND project = ANY(%s)"""
    [row] = await reader.rows(sql, *_mine(rights), list(rights.roles))
    return Counts(**row)


async def answered(reader: Reader, rights: Rights, limit: int) -> list[RequestView]:
    """Lists the requests that people answered last, newest first."""
    order = "ORDER BY answered DESC"
    sql = VIEWS.format(f"answered IS NOT NULL AND project = ANY(%s) {order} LIMIT %s") + order
    return [_view(row) for row in await reader.rows(sql, list(rights.roles), limit)]


async def listed(reader: Reader, ids: list[str]) -> list[RequestView]:
    """Returns these requests, in the order of `ids`."""
    rows = await reader.rows(VIEWS.format("id = ANY(%s)"), ids) if ids else []
    return sorted(map(_view, rows), key=lambda view: ids.index(view.id))


def _mine(rights: Rights) -> tuple[list[str], str]:
    """Returns the values for `MINE`."""
    return [id for id in rights.roles if rights.has("member", id)], rights.name


def _view(row: DictRow) -> RequestView:
    """Reads a row of `VIEWS`, and adds what was joined to it and what depends on the time."""
    view = RequestView.model_validate_json(row["view"])
    view.key, view.project, view.run_number = row["key"], row["project"], row["run_number"]
    texts = {name: text for name, text in view.card if isinstance(text, str) and KEY in text}
    view.card = view.card.model_copy(update={n: t.replace(KEY, view.key) for n, t in texts.items()})
    view.barred = row["authors"] if row["authors"] and view.card.is_review else []
    view.overdue = view.state == "open" and view.due_at < datetime.now(UTC)
    return view
