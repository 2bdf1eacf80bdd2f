"""Each visit to a node: what it used, on which tree, and how it ended."""

import json
from collections.abc import Iterator

from domain.run.events import AttemptFinished, AttemptStarted, CheckpointTaken, JobEnded, NodeActed
from domain.run.state import Run
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.attempts (
        run text, node text, number integer, position bigint NOT NULL, recheck boolean NOT NULL,
        runner text NOT NULL, started timestamptz NOT NULL, tree_before text NOT NULL,
        uses json NOT NULL, jobs_before integer NOT NULL, usage json NOT NULL DEFAULT '{}',
        result text, finished timestamptz, outcome text, tree_after text, last_job integer,
        PRIMARY KEY (run, node, number)
    );
"""
THIS = "WHERE (run, node, number) = (%s, %s, %s)"


def writes(change: Change) -> Iterator[Write]:
    old, new, event, time = change.before, change.after, change.event, change.envelope.time
    if not (
        isinstance(old, Run) and isinstance(new, Run) and (attempt := new.attempt or old.attempt)
    ):
        return
    key = (change.id, attempt.node, attempt.number)
    if isinstance(event, AttemptStarted):
        uses = json.dumps([dict(each) for each in event.uses])
        values = (
            change.position,
            attempt.is_recheck,
            new.runner.name,
            time,
            new.tree,
            uses,
            new.jobs.count,
        )
        yield "INSERT INTO views.attempts VALUES (%s,%s,%s,%s,%s,%s,%s,%s,%s,%s)", key + values
    elif isinstance(event, CheckpointTaken):
        yield f"UPDATE views.attempts SET tree_before = %s {THIS}", (new.tree, *key)
    elif isinstance(event, JobEnded):
        used = (new.spending.attempt_usage.model_dump_json(), new.runner.name)
        yield f"UPDATE views.attempts SET usage = %s, runner = %s {THIS}", (*used, *key)
    elif isinstance(event, NodeActed):
        yield f"UPDATE views.attempts SET result = %s {THIS}", (event.values, *key)
    elif not new.attempt:
        outcome = event.outcome if isinstance(event, AttemptFinished) else new.ended
        columns = "(finished, outcome, tree_after, last_job)"
        sql = f"UPDATE views.attempts SET {columns} = (%s, %s, %s, %s) {THIS}"
        yield sql, (time, outcome, new.tree, new.jobs.count, *key)
