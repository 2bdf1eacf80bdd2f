"""The statements of promotions, by Run and by tree."""

from collections.abc import Iterator

from domain.run.events import BranchPublished, RunPromoted
from domain.run.state import Run
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.statements (
        position bigint PRIMARY KEY, project text NOT NULL, run text NOT NULL, tree text NOT NULL,
        body text NOT NULL
    );
    CREATE INDEX ON views.statements (run);
    CREATE INDEX ON views.statements (tree);
"""


def writes(change: Change) -> Iterator[Write]:
    event, run = change.event, change.after
    if isinstance(event, RunPromoted | BranchPublished) and event.statement:
        assert isinstance(run, Run)
        values = (change.position, run.launch.project, run.id, event.tree, event.statement)
        yield "INSERT INTO views.statements VALUES (%s, %s, %s, %s, %s)", values
