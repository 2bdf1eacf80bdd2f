"""Tasks by project, each with its latest Run."""

from collections.abc import Iterator

from domain.run.events import RunLaunched
from domain.run.state import Run
from domain.task import TaskCreated
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.tasks (
        id text PRIMARY KEY, project text NOT NULL, key text NOT NULL UNIQUE, title text NOT NULL,
        position bigint NOT NULL, run text, lane text NOT NULL, moved bigint NOT NULL
    );
    CREATE INDEX ON views.tasks (project, position);
    CREATE INDEX ON views.tasks (project, lane, moved);
    CREATE INDEX ON views.tasks (run);
"""
LANES = {
    "pending": "queued",
    "waiting": "queued",
    "running": "running",
    "needs_input": "attention",
    "crashed": "attention",
    "human_working": "attention",
    "review": "review",
    "done": "done",
    "stopped": "backlog",
    "failed": "backlog",
}


def writes(change: Change) -> Iterator[Write]:
    event, run = change.event, change.after
    if isinstance(event, TaskCreated):
        values = (
            change.id,
            event.project,
            event.key,
            event.title,
            change.position,
            change.position,
        )
        yield "INSERT INTO views.tasks VALUES (%s, %s, %s, %s, %s, NULL, 'backlog', %s)", values
    if isinstance(event, RunLaunched):
        yield "UPDATE views.tasks SET run = %s WHERE id = %s", (change.id, event.task)
    before = _lane(change.before) if isinstance(change.before, Run) else None
    if isinstance(run, Run) and _lane(run) != before:
        moved = (_lane(run), change.position, change.id)
        yield "UPDATE views.tasks SET lane = %s, moved = %s WHERE run = %s", moved


def _lane(run: Run) -> str:
    if run.halt and run.halt.question.kind == "review":
        return "review"
    return "review" if run.proposed and not run.halt else LANES[run.status]
