"""The tree on which each account last gave a review decision, and the Run's base at that time."""

from collections.abc import Iterator

from domain.run.events import EvidenceRecorded
from domain.run.state import Run
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.reviewed (
        run text, account text, base text NOT NULL, tree text NOT NULL, PRIMARY KEY (run, account)
    );
"""
KEEP = """INSERT INTO views.reviewed VALUES (%s, %s, %s, %s) ON CONFLICT (run, account)
          DO UPDATE SET (base, tree) = (excluded.base, excluded.tree)"""


def writes(change: Change) -> Iterator[Write]:
    """A decision on a plan, before any code has changed, is no review of the code."""
    made, run = change.event, change.after
    if not (isinstance(made, EvidenceRecorded) and isinstance(run, Run)):
        return
    if (
        made.type == "approval"
        and made.by
        and run.workspace.base
        and not run.workspace.is_unchanged
    ):
        yield KEEP, (run.id, made.by.id, run.workspace.base.commit, made.tree)
