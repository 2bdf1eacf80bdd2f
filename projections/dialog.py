"""The messages of each dialog. How far they have been delivered is in the Run's state."""

from collections.abc import Iterator

from domain.run.events import MessageSaved
from projections.change import Change
from projections.writing import Table, Write

VERSION = 1
TABLES = """
    CREATE TABLE views.messages (
        run text, number bigint, sender text NOT NULL, at timestamptz NOT NULL,
        digest text NOT NULL, PRIMARY KEY (run, number)
    );
"""
MESSAGES = Table("messages")


def writes(change: Change) -> Iterator[Write]:
    if isinstance(saved := change.event, MessageSaved):
        sent = {"sender": saved.by.shown, "at": change.envelope.time}
        yield MESSAGES.row(run=change.id, number=saved.number, digest=saved.text, **sent)
