"""Snapshots of folded streams, so that loading a stream does not get slower as it grows.

A snapshot is only a cache. It is marked with the version of the code that folded it, and any other
version ignores it and replays the stream.
"""

from commands.ledger.recorder import Recorder
from commands.ledger.transaction import Statement, Transaction
from domain.values import S, Stream
from projections.folding import folding_version
from schemas.envelope import Head, as_json, fold

SNAPSHOT_EVERY = 50
SAVE = """
    INSERT INTO snapshots VALUES (%s, %s, %s, %s, %s) ON CONFLICT (source) DO UPDATE
    SET (shape, version, hash, state) =
        (excluded.shape, excluded.version, excluded.hash, excluded.state)
"""
LOAD = """
    WITH own AS NOT MATERIALIZED (
        SELECT * FROM events WHERE originator_id = %(source)s AND notification_id <= %(upto)s
    ), kept AS (
        SELECT version, hash, convert_to(snapshots.state, 'UTF8') AS state FROM snapshots
        JOIN own ON originator_version = version WHERE source = %(source)s AND shape = %(shape)s
    )
    SELECT *, version AS place FROM kept UNION ALL SELECT NULL, NULL, state, originator_version
    FROM own WHERE originator_version > coalesce((SELECT version FROM kept), 0) ORDER BY place
"""
"""Selects a stream's snapshot, if it is usable, and the events after it, in one round trip."""


def load(recorder: Recorder, stream: Stream[S], source: str, position: int) -> Head[S]:
    """Folds a stream as it stood at a position of the ledger. Raises `Unreadable` if it cannot."""
    head = Head(stream.empty)
    for row in recorder.query(LOAD, source=source, shape=folding_version(), upto=position):
        if row["version"]:
            head = Head(stream.json.validate_json(row["state"]), row["version"], row["hash"])
        else:
            head, _, _ = fold(stream, head, row["state"])
    return head


def statements(batch: Transaction) -> list[Statement]:
    """Returns the writes that save a snapshot of each stream that is due for one."""
    due = {event.source for event in batch.appended if not event.version % SNAPSHOT_EVERY}
    return [
        (SAVE, (source, folding_version(), head.version, head.hash, as_json(source, head)))
        for source, head in batch.heads.items()
        if source in due and head.state
    ]
