"""Tasks, as a list and as the board."""

from dataclasses import dataclass

from domain.task import TASK
from queries.paging import END, PAGE, next_cursor
from queries.reader import Reader
from queries.run import summaries
from schemas.api.base import Page
from schemas.api.task import TaskView

LANES = ("backlog", "queued", "running", "attention", "review", "done")
CARDS_PER_LANE = 50
MATCHES = "(%s = '' OR strpos(lower(key || ' ' || title), lower(%s)) > 0)"


@dataclass(frozen=True)
class Lane:
    name: str
    count: int
    cards: list[TaskView]


async def board(reader: Reader, project: str, search: str) -> list[Lane]:
    sql = f"""
        SELECT name, ARRAY(
            SELECT id FROM views.tasks WHERE project = %s AND lane = name AND {MATCHES}
            ORDER BY moved DESC LIMIT {CARDS_PER_LANE}
        ) AS ids, (
            SELECT count(*) FROM views.tasks WHERE project = %s AND lane = name AND {MATCHES}
        ) FROM unnest(%s::text[]) AS name"""
    rows = await reader.rows(sql, *(project, search, search) * 2, list(LANES))
    cards = await _views(reader, [id for row in rows for id in row["ids"]])
    return [Lane(row["name"], row["count"], [cards[id] for id in row["ids"]]) for row in rows]


async def tasks(reader: Reader, project: str, after: int | None) -> Page[TaskView]:
    sql = """SELECT id, position FROM views.tasks WHERE project = %s AND position < %s
             ORDER BY position DESC LIMIT %s"""
    rows = await reader.rows(sql, project, after or END, PAGE)
    views = await _views(reader, [row["id"] for row in rows])
    return Page(items=list(views.values()), next=next_cursor(rows, "position"))


async def task(reader: Reader, id: str) -> TaskView:
    prompt = await reader.blob((await reader.state(TASK, id)).prompt)
    return (await _views(reader, [id]))[id].model_copy(update={"prompt": prompt.decode()})


async def _views(reader: Reader, ids: list[str]) -> dict[str, TaskView]:
    states = await reader.states(TASK, ids)
    latest = await summaries(reader, [state.runs[-1] for state in states.values() if state.runs])
    return {
        id: TaskView(
            id=id,
            project_id=state.project,
            key=state.key,
            title=state.title,
            flow=state.choices.flow,
            runs=list(state.runs),
            latest=latest.get(state.runs[-1]) if state.runs else None,
        )
        for id, state in states.items()
    }
