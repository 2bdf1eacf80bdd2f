"""The messages of each dialog. How far they have been delivered is in the Run's state."""

from collections.abc import Iterator

from domain.run.events import MessageSaved
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.messages (
        run text, number bigint, sender text NOT NULL, at timestamptz NOT NULL,
        digest text NOT NULL, PRIMARY KEY (run, number)
    );
"""


def writes(change: Change) -> Iterator[Write]:
    if isinstance(saved := change.event, MessageSaved):
        values = (change.id, saved.number, saved.by.shown, change.envelope.time, saved.text)
        yield "INSERT INTO views.messages VALUES (%s, %s, %s, %s, %s)", values
