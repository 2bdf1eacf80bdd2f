"""Tasks by project, each in its lane."""

from collections.abc import Iterator
from typing import assert_never

from domain.admission import PRIORITIES
from domain.request.kinds import is_review
from domain.run.phase import Ended, Finished, InFlow, Proposed, TakenOver, phase, status
from domain.run.state import Run
from domain.task.state import Task
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.tasks (
        id text COLLATE "C" PRIMARY KEY, project text NOT NULL, key text NOT NULL UNIQUE,
        position bigint NOT NULL, moved bigint NOT NULL, words text, priority integer, triage text,
        assignee text, wakes_at timestamptz, run text, lane text, flow text
    );
    CREATE INDEX ON views.tasks (project, position);
    CREATE INDEX ON views.tasks (
        project, lane, (CASE WHEN lane IN ('backlog', 'queued') THEN priority END), moved DESC
    );
    CREATE INDEX ON views.tasks (run) WHERE run IS NOT NULL;
    CREATE INDEX ON views.tasks (wakes_at) WHERE wakes_at IS NOT NULL;
    CREATE TABLE views.lanes (run text PRIMARY KEY, lane text NOT NULL);
"""
DESCRIBE = """
    UPDATE views.tasks
    SET (words, priority, triage, assignee, wakes_at, flow) = (%s, %s, %s, %s, %s, %s) WHERE id = %s
"""
PLACE = """
    UPDATE views.tasks SET moved = %s, run = %s,
        lane = coalesce(%s, (SELECT lane FROM views.lanes WHERE run = %s), 'queued') WHERE id = %s
"""
CREATE = """INSERT INTO views.tasks (id, project, key, position, moved, run, lane)
            VALUES (%s, %s, %s, %s, %s, %s, %s)"""
KEEP_LANE = "INSERT INTO views.lanes VALUES (%s, %s) ON CONFLICT (run) DO UPDATE SET lane = %s"
LANES = {
    "pending": "queued",
    "waiting": "queued",
    "running": "running",
    "needs_input": "attention",
    "crashed": "attention",
    "human_working": "attention",
    "review": "review",
}


def writes(change: Change) -> Iterator[Write]:
    old, new, id, position = change.before, change.after, change.id, change.position
    if isinstance(new, Task):
        if not isinstance(old, Task):
            yield CREATE, (id, new.project, new.key, position, position, *placed(new))
        if not isinstance(old, Task) or _described(old) != _described(new):
            yield DESCRIBE, (*_described(new), id)
        if isinstance(old, Task) and placed(old) != placed(new):
            yield PLACE, (position, *placed(new), new.current_run, id)
    before = lane_of(old) if isinstance(old, Run) else None
    if isinstance(new, Run) and (lane := lane_of(new)) and lane != before:
        yield KEEP_LANE, (id, lane, lane)
        yield "UPDATE views.tasks SET lane = %s, moved = %s WHERE run = %s", (lane, position, id)


def _described(task: Task) -> tuple[object, ...]:
    assignee = task.assignee and task.assignee.name
    wakes_at = task.intent if task.intent_can_launch else task.next_at
    # The database's own `lower` may know only ASCII.
    words = f"{task.key} {task.title} {task.words}".casefold()
    return (
        words,
        PRIORITIES.index(task.priority),
        task.triage,
        assignee,
        wakes_at,
        task.choices.flow,
    )


def placed(task: Task) -> tuple[str | None, str | None]:
    """With a live Run it has no lane of its own."""
    at_rest = "queued" if task.schedule else "backlog" if task.state == "open" else task.state
    return task.current_run, None if task.live else at_rest


def lane_of(run: Run) -> str | None:
    """The lane of a live Run's task. Once the Run has ended, the task's own state decides."""
    match now := phase(run):
        case Ended():
            return None
        case _ if run.awaits_message_from or run.family.asked_below:
            return "attention"
        case _ if is_review(run.halt) if run.halt else run.promotion.proposed:
            return "review"
        case _ if run.awaits_children:
            return "running"
        case InFlow() | Finished() | Proposed() | TakenOver():
            return LANES[status(run)]
        case _:
            assert_never(now)
