"""How many tasks each project has in the lanes that grow without bound, so no page counts them."""

from collections.abc import Iterator

from domain.task.state import Task
from projections.board import placed
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.tallies (
        project text, lane text, count bigint NOT NULL, PRIMARY KEY (project, lane)
    );
"""
ADD = """INSERT INTO views.tallies AS old VALUES (%s, %s, %s)
         ON CONFLICT (project, lane) DO UPDATE SET count = old.count + excluded.count"""
OTHERS = "others"
"""Stands for all the lanes that a Run or a schedule decides."""


def writes(change: Change) -> Iterator[Write]:
    old, new = change.before, change.after
    if not isinstance(new, Task):
        return
    before = _lane(old) if isinstance(old, Task) else None
    if (lane := _lane(new)) != before:
        yield ADD, (new.project, lane, 1)
        if before:
            yield ADD, (new.project, before, -1)


def _lane(task: Task) -> str:
    lane = placed(task)[1]
    return lane if lane and lane != "queued" else OTHERS
