"""Runs in the order of their launch."""

from collections.abc import Iterator

from domain.run.readiness import blockers
from domain.run.state import Run
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.runs (
        id text PRIMARY KEY, project text NOT NULL, position bigint NOT NULL,
        live boolean NOT NULL DEFAULT true, promotable boolean NOT NULL DEFAULT false,
        ended_at timestamptz
    );
    CREATE INDEX ON views.runs (position);
    CREATE INDEX ON views.runs (project, position);
    CREATE INDEX ON views.runs (id) WHERE live;
    CREATE INDEX ON views.runs (position) WHERE promotable;
"""


def writes(change: Change) -> Iterator[Write]:
    if not isinstance(run := change.after, Run):
        return
    if not isinstance(change.before, Run):
        values = (change.id, run.launch.project, change.position)
        yield "INSERT INTO views.runs VALUES (%s, %s, %s)", values
    elif _flags(run) != _flags(change.before):
        sql = "UPDATE views.runs SET live = %s, promotable = %s, ended_at = %s WHERE id = %s"
        yield sql, (*_flags(run), change.envelope.time if run.ended else None, change.id)


def _flags(run: Run) -> tuple[bool, bool]:
    return not run.ended, run.finished and not blockers(run)
