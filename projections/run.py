"""Runs in the order of their launch, and when each needs attention."""

from collections.abc import Iterator
from datetime import datetime

from domain.run.events import WorktreeKept, WorktreeRemoved
from domain.run.phase import status
from domain.run.promotion.watching import is_watching
from domain.run.readiness import awaits_promotion
from domain.run.state import Run
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.runs (
        id text COLLATE "C" PRIMARY KEY, project text NOT NULL, task text NOT NULL,
        launcher text NOT NULL, position bigint NOT NULL, status text NOT NULL, parent text,
        promotable boolean NOT NULL DEFAULT false, watching boolean NOT NULL DEFAULT false,
        wakes_at timestamptz, ended_at timestamptz, idle_since timestamptz, host text
    );
    CREATE INDEX ON views.runs (position);
    CREATE INDEX ON views.runs (task);
    CREATE INDEX ON views.runs (parent) WHERE parent IS NOT NULL;
    CREATE INDEX ON views.runs (project, position);
    CREATE INDEX ON views.runs (id) WHERE ended_at IS NULL;
    CREATE INDEX ON views.runs (position) WHERE promotable;
    CREATE INDEX ON views.runs (id) WHERE watching;
    CREATE INDEX ON views.runs (wakes_at) WHERE wakes_at IS NOT NULL;
    CREATE INDEX ON views.runs (idle_since) WHERE idle_since IS NOT NULL;
"""
SET = "UPDATE views.runs SET {} WHERE id = %s"


def writes(change: Change) -> Iterator[Write]:
    old, run, time = change.before, change.after, change.envelope.time
    if not isinstance(run, Run):
        return
    if not isinstance(old, Run):
        parent = run.launch.parent and run.launch.parent.run
        whose = (run.launch.project, run.launch.task, run.launch.by.name)
        values = (change.id, *whose, change.position, status(run), parent)
        yield "INSERT INTO views.runs VALUES (%s, %s, %s, %s, %s, %s, %s)", values
        return
    if status(run) != status(old):
        yield SET.format("status = %s"), (status(run), run.id)
    if run.jobs.host != old.jobs.host:
        yield SET.format("host = %s"), (run.jobs.host, run.id)
    if _flags(run) != _flags(old):
        yield SET.format("(promotable, watching, wakes_at) = (%s, %s, %s)"), (*_flags(run), run.id)
    if run.ended and not old.ended:
        yield SET.format("ended_at = %s, idle_since = %s"), (time, time, run.id)
    if isinstance(change.event, WorktreeKept | WorktreeRemoved):
        since = time if isinstance(change.event, WorktreeKept) else None
        yield SET.format("idle_since = %s"), (since, run.id)


def _flags(run: Run) -> tuple[bool, bool, datetime | None]:
    """One that awaits its turn keeps asking, since the Run before it may be quarantined."""
    wakes_at = run.wait.until if run.wait else run.launch.at if run.promotion.awaits_turn else None
    if run.awaits_children and run.attempt and not run.family.cut_off:
        wakes_at = run.family.deadline
    return awaits_promotion(run), is_watching(run), wakes_at
