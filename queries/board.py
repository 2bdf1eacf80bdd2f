"""Tasks, as a list and as the board."""

from dataclasses import dataclass
from typing import get_args

from domain.access import Rights
from domain.admission import PRIORITIES
from queries.paging import END, HAS_WORDS, PAGE, next_cursor, where
from queries.reader import Reader
from queries.task import summaries
from schemas.api import task as api
from schemas.api.base import Page
from schemas.flow.loading import AGENT_FLOW

CARDS_PER_LANE, CARDS_ALONE = 50, 500
FOUND_MAX = 8


@dataclass(frozen=True)
class Lane:
    name: str
    count: int
    cards: list[api.TaskSummary]


async def board(reader: Reader, rights: Rights, project: str, wanted: api.TaskFilter) -> list[Lane]:
    """What is still to start is ordered by priority. Abandoned tasks show only when asked for."""
    matches, values = _where(rights, project, wanted)
    sql = f"""
        SELECT name, ARRAY(
            SELECT id FROM views.tasks WHERE {matches} AND lane = name
            ORDER BY CASE WHEN lane IN ('backlog', 'queued') THEN priority END, moved DESC
            LIMIT {CARDS_ALONE if wanted.lane else CARDS_PER_LANE}
        ) AS ids, coalesce(
            (SELECT count FROM views.tallies WHERE %s AND project = %s AND lane = name),
            (SELECT count(*) FROM views.tasks WHERE {matches} AND lane = name)
        ) AS count
        FROM unnest(%s::text[]) AS name"""
    names = [wanted.lane] if wanted.lane else list(get_args(api.Lane)[:-1])
    is_whole = len(values) == 1 + bool(wanted.lane)  # Only the project and the lane are given.
    rows = await reader.rows(sql, *values, is_whole, project, *values, names)
    cards = await summaries(reader, rights, [id for row in rows for id in row["ids"]])
    return [Lane(row["name"], row["count"], [cards[id] for id in row["ids"]]) for row in rows]


async def tasks(
    reader: Reader, rights: Rights, project: str, wanted: api.TaskFilter, after: int | None
) -> Page[api.TaskSummary]:
    return await _page(reader, rights, *_where(rights, project, wanted), after)


async def search(reader: Reader, rights: Rights, words: str) -> list[api.TaskSummary]:
    """In every project that the caller sees. A whole key comes first, then what moved last."""
    sql = f"""SELECT id FROM views.tasks WHERE project = ANY(%s) AND {HAS_WORDS}
              ORDER BY key = upper(%s) DESC, moved DESC LIMIT {FOUND_MAX}"""
    rows = await reader.rows(sql, list(rights.roles), words.casefold().split(), words.strip())
    found = await summaries(reader, rights, [row["id"] for row in rows])
    return [found[row["id"]] for row in rows]


async def agents(
    reader: Reader, rights: Rights, project: str, after: int | None
) -> Page[api.TaskSummary]:
    conditions = {"project = %s": project, "flow = %s": AGENT_FLOW, "lane <> %s": "abandoned"}
    return await _page(reader, rights, *where(conditions), after)


async def _page(
    reader: Reader, rights: Rights, matches: str, values: list[object], after: int | None
) -> Page[api.TaskSummary]:
    sql = f"""SELECT id, position FROM views.tasks WHERE {matches} AND position < %s
              ORDER BY position DESC LIMIT %s"""
    rows = await reader.rows(sql, *values, after or END, PAGE)
    views = await summaries(reader, rights, [row["id"] for row in rows])
    return Page(items=list(views.values()), next=next_cursor(rows, "position"))


def _where(rights: Rights, project: str, wanted: api.TaskFilter) -> tuple[str, list[object]]:

    conditions = {
        "project = %s": project,
        HAS_WORDS: wanted.q.casefold().split(),
        "lower(coalesce(assignee, 'nobody')) = %s": rights.filter_name(wanted.assignee),
        "priority = ANY(%s)": wanted.priority and [PRIORITIES.index(wanted.priority)],
        "triage = %s": wanted.triage,
        "lane = %s": wanted.lane,
    }
    return where(conditions)
